#' Backtest a forecaster or a simulator, or train it further
#'
#' `backtest()` rolls the origin through the end of the data, and scores every forecast beside the
#' baselines. `continue_training()` starts from the fit's weights and scaling, trains on new data,
#' and calibrates the intervals anew. A simulator changes only for the places in `data`.
#'
#' @param fit A forecaster or a simulator.
#' @param data Data like that of the fit.
#' @param start The last share of the time span to forecast, or its first time. By default all that
#'   the fit has not seen or, if it has seen everything, the last fifth.
#' @param folds The consecutive periods that the forecasts are scored in. By default 4.
#' @param refit `TRUE` fits anew, with the fit's settings and seed, on everything before each
#'   period. `FALSE` uses the fit as it is.
#' @param training From [train_options()]. By default a lower learning rate than the fit's.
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
    "fits.continue_training",
    fit,
    data,
    module,
    training = training,
    validation = validation
  )
}

refitted <- function(.name, fit, data, module, ..., call = rlang::caller_env()) {
  if (!inherits(fit, "climatorch_simulator")) {
    require_fit(fit, "climatorch_forecaster", call)
  }
  data <- job_input(fit, data, call)
  held <- fit_to_python(fit, module)
  new_record_fit(call_python(.name, fit = held, data = data, ..., .call = call), held$code, data)
}
