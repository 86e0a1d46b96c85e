#' Forecast, or hindcast
#'
#' `forecast()` and `predict()` give the horizon after the end of each series. `hindcast()` gives
#' the forecast from every origin whose leads lie in the data; each sees only its own past.
#'
#' @param object,x A forecaster.
#' @param new_data Data like that of the fit. Other columns are ignored. For `forecast()`, by
#'   default the end of the data that the fit was given, which an R fit keeps and a model file
#'   does not.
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
  new_data = NULL,
  future = NULL,
  ...,
  level = NULL,
  quantiles = NULL,
  threshold = NULL,
  distribution = TRUE,
  module = NULL
) {
  if (any(c("h", "horizon") %in% ...names())) {
    abort_climatorch(c(
      paste0("This fit forecasts ", glance(object)$horizon[1], " steps."),
      i = "The horizon is set when a model is trained: `fit_forecaster(..., horizon = )`."
    ))
  }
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
predict.climatorch_forecaster <- function(object, new_data = NULL, ...) {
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
  require_fit(fit, "climatorch_forecaster", call)
  if (is.null(data <- data %||% fit[["recent"]])) {
    abort_climatorch("A fit from a model file holds no data. Give `new_data`.", call = call)
  }
  data <- forecaster_input(fit, data, call)
  result <- call_python(.name, fit = fit_to_python(fit, module), data = data, ..., .call = call)
  table <- with_distribution(restore_columns(result$table, fit, data), result$ranks)
  as_forecasts(table, fit, list(...)[["level"]])
}

as_forecasts <- function(table, fit, level = NULL) {
  level <- level %||% fit[["level"]]
  tibble::new_tibble(table, index = fit$index, level = level, class = "climatorch_forecast")
}

#' Draw sample paths
#'
#' Each path is a whole future, so any total or run of days has a distribution. Its leads and
#' targets depend on each other as their errors did. Series are drawn independently.
#'
#' @inheritParams forecast.climatorch_forecaster
#' @param object A forecaster.
#' @param n The paths for each series. `set.seed()` governs them.
#' @param start,stride Draw from every `stride`-th origin from `start` on, as [hindcast()] does.
#' @return A tibble of the key, `variable`, `origin`, `lead`, `time`, `path` and `value`.
#' @examplesIf interactive()
#' fit <- fit_forecaster(fort_collins, rain_mm, date, horizon = 7)
#' totals <- dplyr::summarise(sample_paths(fit), rain_mm = sum(value), .by = path)
#' quantile(totals$rain_mm, c(0.05, 0.5, 0.95))
#' @export
sample_paths <- function(
  object,
  new_data = NULL,
  future = NULL,
  n = 1000,
  start = NULL,
  stride = NULL,
  module = NULL
) {
  paths <- call_forecaster(
    "forecast.sample_paths",
    object,
    new_data,
    module,
    future = if (!is.null(future)) forecaster_input(object, future, rlang::current_env()),
    n = n,
    start = start,
    stride = stride,
    random_state = draw_seed()
  )
  tibble::as_tibble(as.list(paths)[names(paths)])
}
