#' Classify time series
#'
#' Holds out a test part, trains on the rest, and scores the model beside majority-class and
#' logistic baselines. All that is fitted sees the training part only. [set.seed()] governs the
#' split and the training.
#'
#' @param data Series, in any layout that [extract_features()] takes; its result, or any result of
#'   theft; or a wide data frame of features, with one row for each series. A data frame without an
#'   `index` is read as features, and its columns `id` and `group` as the key and the label.
#' @param value <[`tidy-select`][tidyr::tidyr_tidy_select]> The measured columns or, in a wide
#'   table, the features: by default all columns without another role.
#' @param group Series that must stay on one side of every split, such as neighbours: a column, or
#'   an expression such as `spatial_blocks(lon, lat)`.
#' @param test The share of the series to hold out, with each class in proportion, or their ids.
#'   0 trains on everything.
#' @param folds Cross-validate instead: a number of folds, or each series' fold, given like
#'   `group`. The scores pool the folds' predictions, and the fit is trained on all of the data.
#' @param model `"auto"`; a [network][nets] or its name; or your own torch module, or a Python
#'   function of `(n_inputs, n_outputs)` that makes one.
#' @param training From [train_options()].
#' @param sets,period,features,engine,n_jobs The features to compute from raw series, as in
#'   [extract_features()]. By default `"linear"` and `"mlp"` see catch22, Kats and TSFEL. `"auto"`
#'   has its own views of the series, and adds any features that you name.
#' @inheritParams extract_features
#' @return A fit, which is plain data: it survives [saveRDS()] and the knitr cache. See
#'   [predict.climatorch_classifier()], [tidy.climatorch_fit()] and [autoplot.climatorch_fit()].
#' @examplesIf interactive()
#' set.seed(1)
#' fit <- fit_classifier(
#'   colorado_rain,
#'   value = rain_mm, key = station, index = month, label = terrain,
#'   group = spatial_blocks(lon, lat, size_km = 100)
#' )
#' glance(fit)
#' predict(fit, colorado_rain)
#' @export
fit_classifier <- function(
  data,
  value = NULL,
  key = NULL,
  index = NULL,
  label = NULL,
  group = NULL,
  test = 0.2,
  model = "auto",
  training = train_options(),
  z_score = FALSE,
  sets,
  period = NULL,
  features = NULL,
  engine = "python",
  n_jobs = NULL,
  folds = NULL,
  missing_codes = NULL
) {
  roles <- rlang::enquos(
    value = value,
    key = key,
    index = index,
    label = label,
    group = group,
    folds = folds
  )
  settings <- mget(c("test", "model", "training", "z_score", "period", "features", "engine"))
  settings <- c(settings, mget(c("n_jobs", "missing_codes")))
  settings$sets <- if (!missing(sets)) chosen_sets(sets)
  fit_series("SeriesClassifier", data, roles, settings, "the class of each series with `label`")
}

#' Predict classes
#'
#' @param object,x A classifier.
#' @param new_data Data like that of the fit: raw series for a fit on series, and features for a
#'   fit on features, and images in any form for an image classifier. Other columns are ignored.
#'   For `augment()`, `NULL` gives the held-out predictions.
#' @param type `"class"` gives `.pred_class`, and `"prob"` gives `.pred_<level>` for each class.
#' @param module Your own torch module, for a fit that had one and went through [saveRDS()].
#' @param ... Not used.
#' @return A tibble with one row for each series. `predict()` keeps the order of a wide table,
#'   matrix or list; for long data, the first column is the key, and for a folder of images, the
#'   path within it. A series that is mostly missing gets `NA`.
#' @export
predict.climatorch_classifier <- function(
  object,
  new_data,
  type = c("class", "prob"),
  ...,
  module = NULL
) {
  rlang::check_dots_empty()
  type <- rlang::arg_match(type)
  predicted <- predict_cases(object, new_data, module)
  predicted[c(if (shows_key(object, new_data)) 1, if (type == "class") 2 else 3:ncol(predicted))]
}

#' @rdname predict.climatorch_classifier
#' @export
augment.climatorch_classifier <- function(x, new_data = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  augment_cases(x, new_data, module)
}
