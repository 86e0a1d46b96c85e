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
  n_jobs = NULL
) {
  roles <- rlang::enquos(value = value, key = key, index = index, label = label, group = group)
  input <- classifier_input(data, roles, rlang::current_env())
  described <- call_python(
    "classify.fit",
    !!!input$source,
    !!!input$constants,
    test = test,
    model = model,
    training = training,
    z_score = z_score,
    sets = if (!missing(sets)) chosen_sets(sets),
    period = period,
    features = features,
    engine = engine,
    n_jobs = n_jobs,
    random_state = draw_seed()
  )
  new_fit(described, user_code(model, features), input$prototypes)
}

classifier_input <- function(data, roles, call) {
  if (is_long_features(data)) {
    wide <- widen_features(data)
    if (rlang::quo_is_null(roles$value)) {
      roles$value <- rlang::quo(!!setdiff(names(wide), names(data)))
    }
    data <- wide
  }
  if (is.data.frame(data) && !inherits(data, "tbl_ts") && rlang::quo_is_null(roles$index)) {
    roles$key <- or_column(roles$key, "id", data)
    roles$label <- or_column(roles$label, "group", data)
  }
  input <- series_input(data, roles$value, roles$key, roles$index, roles[c("label", "group")], call)
  if (is.null(input$constants$label)) {
    abort_climatorch("Name the class of each series with `label`.", call = call)
  }
  input
}

or_column <- function(role, name, data) {
  if (rlang::quo_is_null(role) && name %in% names(data)) rlang::quo(!!name) else role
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
  predicted <- predict_classes(object, new_data, module, rlang::current_env())
  is_long <- is_long_features(new_data) || (is.data.frame(new_data) && !is.null(object$index))
  predicted[c(if (is_long || is_folder(new_data)) 1, if (type == "class") 2 else 3:ncol(predicted))]
}

#' @rdname predict.climatorch_classifier
#' @export
augment.climatorch_classifier <- function(x, new_data = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  if (!is.null(new_data)) {
    return(predict_classes(x, new_data, module, rlang::current_env()))
  }
  held_out <- fit_table(x, "predictions")
  held_out$id <- restore(held_out$id, x$prototypes$id)
  tidy_predictions(held_out, c(x$key, "id")[1], x$label)
}

new_cases <- function(fit, data, call) {
  data <- if (is_long_features(data)) widen_features(data) else data
  reader <- if (inherits(fit, "climatorch_image_classifier")) new_images else new_input
  reader(fit, data, call)
}

predict_classes <- function(fit, new_data, module, call) {
  input <- new_cases(fit, new_data, call)
  predicted <- call_python(
    "classify.predict",
    fit = fit_to_python(fit, module),
    data = input,
    .call = call
  )
  key <- c(fit$key, "id")[1]
  if (is.data.frame(input)) {
    has_key <- key %in% names(input)
    predicted$id <- if (has_key) restore(predicted$id, input[[key]][0]) else seq_len(nrow(input))
  }
  tidy_predictions(predicted, key)
}

# tidymodels' names, beside the user's own.
tidy_predictions <- function(table, ...) {
  names <- c(..., ".pred_class", paste0(".pred_", levels(table$prediction)))
  rlang::set_names(table, make.unique(names))
}

#' Group places into spatial blocks
#'
#' Neighbours share their weather, so a test part of random series flatters a model. Pass the
#' blocks as `group` to hold neighbours out together.
#'
#' @param lon,lat Degrees east (-180 to 180, or 0 to 360) and north.
#' @param size_km The side of a block, by default 200 km. Blocks keep about this size at every
#'   latitude.
#' @return A character vector of block names. A place has the same block in any data set.
#' @examplesIf interactive()
#' spatial_blocks(c(-105.1, -105.0, -102.2), c(40.5, 40.6, 38.1))
#' @export
spatial_blocks <- function(lon, lat, size_km = NULL) {
  blocks <- forward_python(
    "spatial_blocks",
    lon = column_to_python(lon, "lon"),
    lat = column_to_python(lat, "lat"),
    size_km = size_km
  )
  blocks[[1]]
}
