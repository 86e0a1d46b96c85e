#' Fit a simulator
#'
#' Learns a response, such as river flow, from drivers such as rain and temperature, at the same
#' steps. It never reads the response's past or a driver's future, so it also serves places that
#' were never gauged, and weather that has not happened.
#'
#' @param data A long data frame or a tsibble.
#' @param target <[`tidy-select`][tidyr::tidyr_tidy_select]> The responses. Their gaps are neither
#'   learned nor scored.
#' @param index,key The time, and the columns that tell places apart. All places share one model.
#' @param drivers,static <[`tidy-select`][tidyr::tidyr_tidy_select]> The series that cause the
#'   response (by default all other numeric and logical columns), and the attributes that are fixed
#'   at each place. A new place is known by its attributes alone.
#' @param group A column or an expression. Whole groups of places are then held out, and not a
#'   period. Give the `key` to hold out single places.
#' @param test The last share of the time span to hold out, or its first time. With `group`, a share
#'   of the groups, or their names. 0 holds out nothing.
#' @param folds Score on this many blocks of years, or of groups, instead. The fit is then trained
#'   on all of the data.
#' @param model `"auto"`; a [network][nets] or its name; or your own torch module, from (cases,
#'   channels, steps) to (cases, targets, steps).
#' @param members How many networks are averaged. By default four for `"auto"`, and otherwise one.
#' @param warm_up The steps of drivers that it takes to know a place's state. By default a year's,
#'   but no more than a tenth of the record.
#' @param calendar Any of `"day"`, `"week"`, `"month"` and `"year"`, to add as sine and cosine, or
#'   `FALSE`. By default the day and the year, where the training rows cover them twice.
#' @param non_negative Keep values and bounds at or above zero. By default where training saw no
#'   negative value.
#' @param cluster A Dask scheduler's address, or a client. Its workers train the networks or folds.
#' @inheritParams fit_forecaster
#' @return A fit, which is plain data. See [predict.climatorch_simulator()], [fill_record()],
#'   [tidy.climatorch_fit()] and [autoplot.climatorch_fit()].
#' @examplesIf interactive()
#' set.seed(1)
#' fit <- fit_simulator(nyc_weather, target = humidity, index = time, key = airport)
#' glance(fit)
#' autoplot(fit)
#' @export
fit_simulator <- function(
  data,
  target = NULL,
  index = NULL,
  key = NULL,
  drivers,
  static = NULL,
  group = NULL,
  test = 0.2,
  folds = NULL,
  model = "auto",
  training = train_options(),
  members = NULL,
  warm_up = NULL,
  calendar = NULL,
  level = NULL,
  non_negative = NULL,
  missing_codes = NULL,
  cluster = NULL
) {
  call <- rlang::current_env()
  input <- long_input(data, rlang::enquo(index), rlang::enquo(key), call)
  selections <- rlang::enquos(target = target, static = static)
  roles <- lapply(selections, select_columns, data = input$data, call = call)
  group <- evaluate_role(input$data, rlang::enquo(group), call)
  sent <- setdiff(names(input$data)[vapply(input$data, may_hold_numbers, NA)], group$name)
  if (!missing(drivers)) {
    sent <- select_columns(input$data, rlang::enquo(drivers), call)
    roles$drivers <- as.list(setdiff(sent, unlist(c(roles, input[c("index", "key")]))))
  }
  described <- fit_in_python(
    "Simulator",
    data = input$data[unique(c(input$key, input$index, unlist(roles), sent))],
    index = input$index,
    key = input$key,
    !!!roles,
    group = group$values,
    test = if (!missing(test)) test,
    folds = folds,
    model = model,
    training = training,
    members = members,
    warm_up = warm_up,
    calendar = calendar,
    level = level,
    non_negative = non_negative,
    missing_codes = missing_codes,
    cluster = dask_cluster(cluster)
  )
  new_record_fit(described, user_code(model), input$data)
}

#' @export
job_input.climatorch_simulator <- function(fit, data, call) {
  data <- long_table(data, call)
  needed_columns(data, c(fit$columns, intersect(fit$label, names(data))))
}

#' Simulate, or fill the gaps of a record
#'
#' `predict()` simulates every row, and needs no target column. `fill_record()` fills the gaps of
#' each target with the simulation, corrected by its errors on either side of the gap. Measured
#' values are never changed.
#'
#' @param object,x,fit A fit from [fit_simulator()]. For `autoplot()`, the result of `predict()`.
#' @param new_data,data The drivers and attributes, from at least one warm-up before the steps that
#'   matter. For `augment()`, `NULL` gives the held-out simulations.
#' @param level Another coverage for the interval.
#' @param measured The data, to draw what was measured.
#' @inheritParams predict.climatorch_classifier
#' @return `predict()` gives a tibble of the key, `variable`, `time`, `prediction`, `lower`, `upper`
#'   and `is_warm`, which is `FALSE` where too few steps of drivers precede a step. `augment()` adds
#'   `actual`. `fill_record()` gives `data`, in which each target gains the columns
#'   `<target>_filled`, `<target>_lower` and `<target>_upper`. `autoplot()` draws the last 730 steps
#'   of the first four places and variables.
#' @export
predict.climatorch_simulator <- function(object, new_data, level = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  rlang::check_required(new_data)
  data <- job_input(object, new_data, rlang::current_env())
  new_simulation(predict_in_python(object, data, module, level = level), object, data, level)
}

#' @rdname predict.climatorch_simulator
#' @export
augment.climatorch_simulator <- function(x, new_data = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  if (is.null(new_data)) {
    table <- fit_table(x, "predictions")
    return(tibble::new_tibble(table, level = x[["level"]], class = "climatorch_simulation"))
  }
  data <- job_input(x, new_data, rlang::current_env())
  table <- call_python("simulate.augment", fit = fit_to_python(x, module), data = data)
  new_simulation(table, x, data)
}

new_simulation <- function(table, fit, data, level = NULL) {
  table <- restore_columns(table, fit, data)
  level <- level %||% fit[["level"]]
  tibble::new_tibble(table, index = fit$index, level = level, class = "climatorch_simulation")
}

#' @rdname predict.climatorch_simulator
#' @export
fill_record <- function(fit, data, level = NULL, module = NULL) {
  require_fit(fit, "climatorch_simulator")
  # What an earlier call added crosses too, so that filling twice is refused.
  fit$columns <- c(fit$columns, intersect(paste0(fit$label, "_filled"), names(data)))
  filled <- call_python(
    "simulate.fill",
    fit = fit_to_python(fit, module),
    data = job_input(fit, data, rlang::current_env()),
    level = level
  )
  data <- if (is.data.frame(data)) data else long_table(data, rlang::current_env())
  data[names(filled)] <- filled
  data
}

#' @rdname predict.climatorch_simulator
#' @export
autoplot.climatorch_simulation <- function(object, measured = NULL, ...) {
  rlang::check_dots_empty()
  if (!is.null(measured)) {
    measured <- long_table(measured, rlang::current_env())
    measured <- measured[!vapply(measured, is.list, NA)]
  }
  view <- call_python(
    "simulate.view",
    table = plain_table(object),
    measured = measured,
    index = attr(object, "index"),
    level = attr(object, "level")
  )
  plot_hydrograph(view) + ggplot2::theme_minimal()
}
