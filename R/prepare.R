#' Prepare series for forecasting
#'
#' [fit_forecaster()] adds calendar cycles, builds windows and scales its inputs by itself. These
#' do the same steps on a table, for other models and for a look at the data.
#'
#' * `add_calendar()` adds `<cycle>_sin` and `<cycle>_cos`, by the local clock.
#' * `add_wind_vector()` adds `<prefix>_x` and `<prefix>_y`: how fast the air moves east and north.
#' * `add_lags()` adds `<value>_lag<k>`. Lags count time, not rows, so a lag in a gap is `NA`.
#' * `scale_columns()` scales columns in place.
#' * `resample_series()` summarises over a coarser step, stamping each period with its start.
#'
#' @param data A long data frame or a tsibble.
#' @param value <[`tidy-select`][tidyr::tidyr_tidy_select]> The measured columns. For
#'   `resample_series()`, by default all other numeric ones.
#' @param index,key The time, and the columns that tell series apart. A tsibble brings its own.
#' @param cycles Any of `"day"`, `"week"`, `"month"` and `"year"`. By default those of day, week and
#'   year that the time step can show.
#' @param speed,direction The columns of the wind's speed, and of the degrees clockwise from north
#'   that it blows from. Impossible values, such as -9999, become `NA`.
#' @param prefix The start of the new columns' names. By default `"wind"`.
#' @param lags How many steps back.
#' @param method `"standard"` (the default) or `"minmax"`.
#' @param reference The rows that the scaling is fitted on, such as the training years. By default
#'   `data`.
#' @param step Such as `"30 minutes"`, `"hour"`, `"day"`, `"week"`, `"month"`, `"season"` (DJF, MAM,
#'   JJA and SON) or `"year"`.
#' @inheritParams extract_features
#' @param statistic `"mean"` (the default), `"sum"`, `"min"` or `"max"`, or a vector of them named
#'   by column.
#' @param min_share The share of a period that must be present, or else it is `NA`. By default all
#'   of it for a sum, which a gap would make too small, and otherwise a half.
#' @return `data` with the new columns or, from `resample_series()`, a tibble.
#' @examplesIf interactive()
#' nyc_weather |>
#'   add_wind_vector(wind_ms, wind_deg) |>
#'   resample_series("day", time, airport, c(temp_c, rain_mm), statistic = c(rain_mm = "sum")) |>
#'   add_calendar(time) |>
#'   add_lags(temp_c, 1:2, time, airport)
#' @name prepare
NULL

#' @rdname prepare
#' @export
add_calendar <- function(data, index = NULL, cycles = NULL) {
  input <- long_input(data, rlang::enquo(index), rlang::quo(NULL), rlang::current_env())
  add_columns("add_calendar", data, index = input$index, cycles = cycles)
}

#' @rdname prepare
#' @export
add_wind_vector <- function(data, speed, direction, prefix = NULL) {
  call <- rlang::current_env()
  table <- long_table(data, call)
  add_columns(
    "add_wind_vector",
    data,
    speed = select_column(table, rlang::enquo(speed), "speed", call),
    direction = select_column(table, rlang::enquo(direction), "direction", call),
    prefix = prefix
  )
}

#' @rdname prepare
#' @export
add_lags <- function(data, value, lags, index = NULL, key = NULL, missing_codes = NULL) {
  call <- rlang::current_env()
  input <- long_input(data, rlang::enquo(index), rlang::enquo(key), call)
  value <- select_columns(input$data, rlang::enquo(value), call)
  add_columns(
    "add_lags",
    data,
    value = value,
    lags = lags,
    index = input$index,
    key = input$key,
    missing_codes = missing_codes
  )
}

# The user's own columns never make the round trip, so they keep their classes.
add_columns <- function(.function, data, ..., call = rlang::caller_env()) {
  table <- long_table(data, call)
  sent <- table[!vapply(table, is.list, NA)]
  result <- forward_python(.function, data = sent, ..., .call = call)
  dplyr::dplyr_col_modify(if (is.data.frame(data)) data else table, result[-seq_along(sent)])
}

#' @rdname prepare
#' @export
scale_columns <- function(data, value, method = NULL, reference = NULL, missing_codes = NULL) {
  call <- rlang::current_env()
  table <- long_table(data, call)
  value <- select_columns(table, rlang::enquo(value), call)
  reference <- if (!is.null(reference)) needed_columns(long_table(reference, call), value)
  scaled <- forward_python(
    "scale_columns",
    data = table[value],
    value = value,
    method = method,
    reference = reference,
    missing_codes = missing_codes
  )
  dplyr::dplyr_col_modify(if (is.data.frame(data)) data else table, scaled)
}

#' @rdname prepare
#' @export
resample_series <- function(
  data,
  step,
  index = NULL,
  key = NULL,
  value = NULL,
  statistic = NULL,
  min_share = NULL,
  missing_codes = NULL
) {
  call <- rlang::current_env()
  input <- long_input(data, rlang::enquo(index), rlang::enquo(key), call)
  result <- forward_python(
    "resample_series",
    data = input$data[!vapply(input$data, is.list, NA)],
    step = step,
    index = input$index,
    key = input$key,
    value = select_columns(input$data, rlang::enquo(value), call),
    statistic = if (is.null(names(statistic))) statistic else as.list(statistic),
    min_share = min_share,
    missing_codes = missing_codes
  )
  result[input$key] <- Map(restore, result[input$key], input$data[input$key])
  result
}

#' Find the cycles in a series
#'
#' Finds the strongest peaks of the spectrum that stand clear of the background noise. Each series
#' is detrended, gaps add nothing, and the spectra of several series are averaged.
#'
#' @param data A long data frame, a tsibble or a `ts`.
#' @param value The measured column.
#' @param n The most cycles to return. By default 5.
#' @inheritParams prepare
#' @return A tibble of `period` (in steps), `days` and `amplitude`, strongest first. `autoplot()`
#'   draws its spectrum.
#' @examplesIf interactive()
#' periods <- find_periods(nyc_weather, temp_c, time, airport)
#' autoplot(periods)
#' @export
find_periods <- function(
  data,
  value = NULL,
  index = NULL,
  key = NULL,
  n = NULL,
  missing_codes = NULL
) {
  call <- rlang::current_env()
  input <- long_input(data, rlang::enquo(index), rlang::enquo(key), call)
  value <- select_column(input$data, rlang::enquo(value), "value", call) %||% input$value
  if (is.null(value)) {
    abort_climatorch("Name the measured column with `value`.")
  }
  found <- forward_python(
    "find_periods",
    data = input$data[c(input$key, input$index, value)],
    value = value,
    index = input$index,
    key = input$key,
    n = n,
    missing_codes = missing_codes
  )
  tibble::new_tibble(found$periods, spectrum = found$spectrum, class = "climatorch_periods")
}

#' Read the Bureau of Meteorology's daily files
#'
#' Reads the Australian Bureau of Meteorology's daily rainfall (IDCJAC0009) and temperature
#' (IDCJAC0010, IDCJAC0011) files, as they come or saved again from a spreadsheet. A reading that
#' covers several days is not one day's value: it moves to its own column.
#'
#' @param paths CSV files, the zip files that they come in, or folders of either.
#' @return A tibble with a row for each `station` (six digits, as text) and `date`, from the first
#'   reading to the last. For rain: `rain_mm`, `rain_checked` (the Bureau's quality flag, `"Y"` or
#'   `"N"`), and `rain_multi_day_mm` with its `rain_days`. Likewise for `max_temp_c` and
#'   `min_temp_c`.
#' @export
read_bom <- function(paths) {
  forward_python("read_bom", paths = lapply(unname(paths), file_path, call = rlang::current_env()))
}
