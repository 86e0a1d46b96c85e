#' Predict a number from each series
#'
#' Holds out a test part, trains on the rest, and scores the model beside the mean and a ridge
#' regression. Every prediction has an interval, calibrated on series that were left out. If new
#' series will come from new groups, such as other regions, give the `group`: the intervals then
#' hold for those.
#'
#' @param target The number to predict for each series: a column, an expression of columns or, for
#'   a matrix or a list, a vector.
#' @param test The share of the series to hold out, or their ids. 0 trains on everything.
#' @param non_negative Keep predictions and bounds at or above zero. By default where no training
#'   value is below.
#' @param threshold Also score the chance of exceeding each of these: see `tidy(fit, "thresholds")`.
#' @inheritParams fit_classifier
#' @return A fit, which is plain data. See [predict.climatorch_regressor()],
#'   [tidy.climatorch_fit()] and [autoplot.climatorch_fit()].
#' @examplesIf interactive()
#' set.seed(1)
#' fit <- fit_regressor(
#'   colorado_rain,
#'   value = rain_mm, key = station, index = month, target = elevation_m, folds = 5
#' )
#' glance(fit)
#' predict(fit, colorado_rain, type = "pred_int")
#' @export
fit_regressor <- function(
  data,
  value = NULL,
  key = NULL,
  index = NULL,
  target = NULL,
  group = NULL,
  test = 0.2,
  folds = NULL,
  model = "auto",
  training = train_options(),
  z_score = FALSE,
  sets,
  period = NULL,
  features = NULL,
  engine = "python",
  n_jobs = NULL,
  non_negative = NULL,
  missing_codes = NULL,
  threshold = NULL
) {
  roles <- rlang::enquos(
    value = value,
    key = key,
    index = index,
    label = target,
    group = group,
    folds = folds
  )
  settings <- mget(c("test", "model", "training", "z_score", "period", "features", "engine"))
  settings <- c(settings, mget(c("n_jobs", "non_negative", "missing_codes", "threshold")))
  settings$sets <- if (!missing(sets)) chosen_sets(sets)
  fit_series("SeriesRegressor", data, roles, settings, "the number to predict with `target`")
}

#' Predict numbers
#'
#' @param object,x A regressor.
#' @param type `"numeric"` gives `.pred`, and `"pred_int"` adds `.pred_lower` and `.pred_upper`.
#' @param level The share of values that an interval should hold.
#' @param new_data Data like that of the fit: raw series for a fit on series, and features for a
#'   fit on features. For `augment()`, `NULL` gives the held-out predictions.
#' @inheritParams predict.climatorch_classifier
#' @return A tibble with one row for each series. `predict()` keeps the order of a wide table,
#'   matrix or list; for long data, the first column is the key. A series that is mostly missing
#'   gets `NA`. `augment()` has the prediction and its 90% interval.
#' @export
predict.climatorch_regressor <- function(
  object,
  new_data,
  type = c("numeric", "pred_int"),
  level = 0.9,
  ...,
  module = NULL
) {
  rlang::check_dots_empty()
  has_interval <- rlang::arg_match(type) == "pred_int"
  predicted <- predict_cases(object, new_data, module, level = if (has_interval) level)
  predicted[c(if (shows_key(object, new_data)) 1, 2, if (has_interval) 3:4)]
}

#' @rdname predict.climatorch_regressor
#' @export
augment.climatorch_regressor <- function(x, new_data = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  augment_cases(x, new_data, module)
}
