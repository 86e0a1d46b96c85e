#' Fit a forecaster
#'
#' Splits the data in time order, with no target in two parts: the first part trains, the next
#' chooses the weights and calibrates the intervals, and the last is scored beside simple baselines.
#' Missing inputs are filled from the past only, and missing targets are never learned or scored.
#'
#' @param data A long data frame, a tsibble or a `ts`.
#' @param target <[`tidy-select`][tidyr::tidyr_tidy_select]> The columns to forecast.
#' @param index,key The time, and the columns that tell series apart. All series share one model.
#'   A tsibble brings its own.
#' @param window The steps that the model sees. By default it is chosen from the record and the
#'   horizon.
#' @param horizon The steps to forecast.
#' @param past,future,static <[`tidy-select`][tidyr::tidyr_tidy_select]> Covariates that are known
#'   up to the origin (by default all other numeric and logical columns; `NULL` for none), known in
#'   advance, or constant within each series.
#' @param test The last share of the time span to hold out, or its first time. 0 holds out nothing.
#' @param folds Score on this many consecutive periods instead, each forecast by a model fitted on
#'   all that precedes it. They cover `test`, by default the last half. The fit is then trained on
#'   all of the data.
#' @param validation The same for the validation part, within the rest. By default 0.15.
#' @param model `"auto"`; a [network][nets] or its name; `"chronos"`, which is
#'   [pretrained][net_chronos]; or your own torch module, from (cases, channels, window) to (cases,
#'   horizon * targets).
#' @param loss `"mae"`, `"mse"`, `"rmse"`, or `"quantile"`, which also learns how wide each interval
#'   should be. By default MSE, which forecasts the mean, for a skewed target such as rain, and
#'   otherwise MAE.
#' @param level The share of values that an interval should hold. By default 0.9.
#' @param target_history `FALSE` leaves the targets' own past out of the inputs.
#' @param calendar Any of `"day"`, `"week"`, `"month"` and `"year"`, to add as sine and cosine, or
#'   `FALSE`. By default those of day, week and year that the time step can show and that the
#'   training rows cover twice.
#' @param stride Train on every `stride`-th window.
#' @param non_negative Keep forecasts and bounds at or above zero. By default where neither the
#'   data of the fit nor the window has a negative value.
#' @param limits The lowest and the highest possible value, such as `c(0, 100)`, or a list of them
#'   by target. By default a plain ceiling, such as a humidity's, is found in the data.
#' @param circular Whether the target is a direction in degrees, or a list of that by target. By
#'   default this is found from the data.
#' @param threshold Also score the chance of exceeding each of these: see `tidy(fit, "thresholds")`.
#' @param anchor What the network predicts departures from: the window's `"last"` value, its
#'   `"mean"` or `"none"`. By default the best on the training rows.
#' @param scaling `"standard"` (the default) or `"minmax"`.
#' @inheritParams fit_classifier
#' @return A fit, which is plain data. See [forecast.climatorch_forecaster()], [backtest()],
#'   [tidy.climatorch_fit()] and [autoplot.climatorch_fit()]. `augment()` gives the held-out
#'   forecasts.
#' @examplesIf interactive()
#' set.seed(1)
#' fit <- fit_forecaster(
#'   nyc_weather,
#'   target = temp_c, index = time, key = airport, horizon = 24
#' )
#' glance(fit)
#' autoplot(forecast(fit), nyc_weather)
#' @export
fit_forecaster <- function(
  data,
  target = NULL,
  index = NULL,
  key = NULL,
  window = NULL,
  horizon = 1,
  past,
  future = NULL,
  static = NULL,
  test = 0.2,
  validation = NULL,
  model = "auto",
  training = train_options(),
  loss = NULL,
  level = NULL,
  target_history = NULL,
  calendar = NULL,
  stride = NULL,
  non_negative = NULL,
  anchor = NULL,
  scaling = NULL,
  folds = NULL,
  missing_codes = NULL,
  limits = NULL,
  circular = NULL,
  threshold = NULL
) {
  require_model_extra(model)
  call <- rlang::current_env()
  input <- long_input(data, rlang::enquo(index), rlang::enquo(key), call)
  selections <- rlang::enquos(target = target, future = future, static = static)
  roles <- lapply(selections, select_columns, data = input$data, call = call)
  roles$target <- roles$target %||% input$value
  sent <- names(input$data)[vapply(input$data, may_hold_numbers, NA)]
  if (!missing(past)) {
    sent <- select_columns(input$data, rlang::enquo(past), call)
    roles$past <- as.list(setdiff(sent, unlist(c(roles, input[c("index", "key")]))))
  }
  described <- fit_in_python(
    "Forecaster",
    data = input$data[unique(c(input$key, input$index, unlist(roles), sent))],
    index = input$index,
    key = input$key,
    !!!roles,
    window = window,
    horizon = horizon,
    test = if (!missing(test)) test,
    folds = folds,
    validation = validation,
    model = model,
    training = training,
    loss = loss,
    level = level,
    target_history = target_history,
    calendar = calendar,
    stride = stride,
    non_negative = non_negative,
    anchor = anchor,
    scaling = scaling,
    missing_codes = missing_codes,
    limits = limits,
    circular = circular,
    threshold = threshold
  )
  new_record_fit(described, user_code(model), input$data)
}

may_hold_numbers <- function(x) {
  is.numeric(x) || is.logical(x) || is.character(x)
}

# A forecaster also keeps the rows that `forecast(fit)` starts from.
new_record_fit <- function(described, code, data) {
  fit <- new_fit(described, code)
  fit$tables <- lapply(fit$tables, restore_columns, fit = fit, data = data)
  if (inherits(fit, "climatorch_forecaster")) {
    held <- list(model = fit$model, code = code)
    data <- needed_columns(data, fit$columns)
    fit$recent <- data[c(call_python("forecast.recent_rows", fit = held, data = data)), ]
  }
  fit
}

# Keys and times come back in the classes that the user gave them.
restore_columns <- function(table, fit, data) {
  keys <- intersect(fit$key, names(table))
  keys <- keys[!sprintf("%s_key", keys) %in% names(table)]
  times <- intersect(c("origin", "time", "start"), setdiff(names(table), keys))
  table[keys] <- Map(restore, table[keys], data[keys])
  table[times] <- lapply(table[times], restore, data[[fit$index]])
  table
}

#' @export
job_input.climatorch_forecaster <- function(fit, data, call) {
  forecaster_input(fit, data, call)
}

forecaster_input <- function(fit, data, call) {
  require_fit(fit, "climatorch_forecaster", call)
  needed_columns(long_table(data, call), fit$columns)
}
