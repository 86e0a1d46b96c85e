#' Fit a forecaster
#'
#' Splits the data in time order, with no target in two parts: the first part trains, the next
#' chooses the weights and calibrates the intervals, and the last is scored beside four baselines.
#' Missing inputs are filled from the past only, and missing targets are never learned or scored.
#'
#' @param data A long data frame, a tsibble or a `ts`.
#' @param target <[`tidy-select`][tidyr::tidyr_tidy_select]> The columns to forecast.
#' @param index,key The time, and the columns that tell series apart. All series share one model.
#'   A tsibble brings its own.
#' @param window,horizon The steps that the model sees, and that it forecasts.
#' @param past,future,static <[`tidy-select`][tidyr::tidyr_tidy_select]> Covariates that are known
#'   up to the origin (by default all other numeric columns; `NULL` for none), known in advance, or
#'   constant within each series.
#' @param test The last share of the time span to hold out, or its first time. 0 holds out nothing.
#' @param folds Score on this many consecutive periods instead, each forecast by a model fitted on
#'   all that precedes it. They cover `test`, by default the last half. The fit is then trained on
#'   all of the data.
#' @param validation The same for the validation part, within the rest. By default 0.15.
#' @param model `"auto"`; a [network][nets] or its name; or your own torch module, from (cases,
#'   channels, window) to (cases, horizon * targets).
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
#'   target = temp_c, index = time, key = airport, window = 72, horizon = 24
#' )
#' glance(fit)
#' autoplot(forecast(fit, nyc_weather), nyc_weather)
#' @export
fit_forecaster <- function(
  data,
  target = NULL,
  index = NULL,
  key = NULL,
  window,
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
  missing_codes = NULL
) {
  rlang::check_required(window)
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
    missing_codes = missing_codes
  )
  new_forecaster(described, user_code(model), input$data)
}

may_hold_numbers <- function(x) {
  is.numeric(x) || is.logical(x) || is.character(x)
}

new_forecaster <- function(described, code, data) {
  fit <- new_fit(described, code)
  fit$tables <- lapply(fit$tables, restore_columns, fit = fit, data = data)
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

#' Forecast, or hindcast
#'
#' `forecast()` and `predict()` give the horizon after the end of each series. `hindcast()` gives
#' the forecast from every origin whose leads lie in the data; each sees only its own past.
#'
#' @param object,x A forecaster.
#' @param new_data Data like that of the fit. Other columns are ignored.
#' @param future A data frame of the index, the key (if they differ by series) and the covariates
#'   known in advance, for every step of the horizon.
#' @param start The earliest time to forecast. By default the first that the fit did not see.
#' @param stride Take every `stride`-th origin.
#' @param level Another coverage for the interval.
#' @param quantiles Probabilities, each of which adds a column `q_<p>`.
#' @param threshold Values, each of which adds a column `prob_above_<threshold>`.
#' @param distribution Keep each row's whole distribution, for
#'   [as_fable()][as_fable.climatorch_forecast]. It takes 45 numbers for each row.
#' @inheritParams predict.climatorch_classifier
#' @return A tibble of the key, `variable`, `origin`, `lead`, `time`, `prediction`, `lower` and
#'   `upper`, which [autoplot()][autoplot.climatorch_forecast] draws. A hindcast adds `actual`.
#' @export
forecast.climatorch_forecaster <- function(
  object,
  new_data,
  future = NULL,
  ...,
  level = NULL,
  quantiles = NULL,
  threshold = NULL,
  distribution = TRUE,
  module = NULL
) {
  rlang::check_dots_empty()
  call_forecaster(
    "forecast.predict",
    object,
    new_data,
    module,
    future = if (!is.null(future)) forecaster_input(object, future, rlang::current_env()),
    level = level,
    quantiles = quantiles,
    threshold = threshold,
    distribution = distribution
  )
}

#' @rdname forecast.climatorch_forecaster
#' @export
predict.climatorch_forecaster <- function(object, new_data, ...) {
  forecast.climatorch_forecaster(object, new_data, ...)
}

#' @rdname forecast.climatorch_forecaster
#' @export
hindcast <- function(
  object,
  new_data,
  start = NULL,
  stride = NULL,
  level = NULL,
  quantiles = NULL,
  threshold = NULL,
  distribution = FALSE,
  module = NULL
) {
  call_forecaster(
    "forecast.hindcast",
    object,
    new_data,
    module,
    start = start,
    stride = stride,
    level = level,
    quantiles = quantiles,
    threshold = threshold,
    distribution = distribution
  )
}

#' @rdname forecast.climatorch_forecaster
#' @export
augment.climatorch_forecaster <- function(x, ...) {
  rlang::check_dots_empty()
  as_forecasts(fit_table(x, "predictions"), x)
}

call_forecaster <- function(.name, fit, data, module, ..., call = rlang::caller_env()) {
  data <- forecaster_input(fit, data, call)
  table <- call_python(.name, fit = fit_to_python(fit, module), data = data, ..., .call = call)
  as_forecasts(with_distribution(restore_columns(table, fit, data)), fit)
}

as_forecasts <- function(table, fit) {
  tibble::new_tibble(table, index = fit$index, class = "climatorch_forecast")
}

#' Backtest a forecaster, or train it further
#'
#' `backtest()` rolls the origin through the end of the data, and scores every forecast beside the
#' baselines. `continue_training()` starts from the fit's weights and scaling, trains on new data,
#' and calibrates the intervals anew.
#'
#' @param fit A forecaster.
#' @param data Data like that of the fit.
#' @param start The last share of the time span to forecast, or its first time. By default all that
#'   the fit has not seen or, if it has seen everything, the last fifth.
#' @param folds The consecutive periods that the forecasts are scored in. By default 4.
#' @param refit `TRUE` fits anew, with the fit's settings and seed, on everything before each
#'   period. `FALSE` uses the fit as it is.
#' @param training From [train_options()]. By default the options of the fit, at a third of its
#'   learning rate.
#' @inheritParams fit_forecaster
#' @inheritParams predict.climatorch_classifier
#' @inheritParams extract_features
#' @return A fit. That of a backtest holds the last model used, and the results of all periods:
#'   see `tidy(x, "by_fold")`.
#' @export
backtest <- function(
  fit,
  data,
  start = NULL,
  folds = NULL,
  refit = TRUE,
  module = NULL,
  cluster = NULL
) {
  refitted(
    "fits.backtest",
    fit,
    data,
    module,
    start = start,
    folds = folds,
    refit = refit,
    cluster = dask_cluster(cluster)
  )
}

#' @rdname backtest
#' @export
continue_training <- function(fit, data, training = NULL, validation = NULL, module = NULL) {
  refitted(
    "forecast.continue_training",
    fit,
    data,
    module,
    training = training,
    validation = validation
  )
}

refitted <- function(.name, fit, data, module, ..., call = rlang::caller_env()) {
  data <- forecaster_input(fit, data, call)
  held <- fit_to_python(fit, module)
  new_forecaster(call_python(.name, fit = held, data = data, ..., .call = call), held$code, data)
}
