#' Compare models on the same folds
#'
#' Sets a test part aside, and chooses the model with the best validation score on folds within the
#' rest: stratified or grouped ones for series or images, and rolling ones for forecasts. Then
#' every model is fitted on all but the test part, and scored on it, beside the baselines.
#'
#' @param ... The data and the settings that all models share, as for the function `using`.
#' @param models A list with a name for each model. Each is a [network][nets], a network's name, the
#'   result of [train_options()], or a list of arguments such as `model`, `training` and `window`.
#' @param folds The number of validation folds: by default 5 for series or images, and otherwise 3.
#' @param using [fit_classifier()], [fit_regressor()], [fit_forecaster()], [fit_simulator()],
#'   [fit_field_model()] or [fit_image_classifier()]. By default the one that suits the data and the
#'   arguments' names. `drivers` means a simulator. A
#'   `target` means a regressor where `value` is named or there are no times, and else a forecaster.
#' @inheritParams extract_features
#' @return A tibble, which `autoplot()` draws. For each `part` and `model` it has the score with its
#'   95% interval, the `difference` from the chosen model with a paired interval, and a `verdict`:
#'   `"chosen"`, `"better"`, `"tie"` or `"worse"`. `best_fit()` returns the chosen model's fit.
#' @examplesIf interactive()
#' set.seed(1)
#' comparison <- compare_models(
#'   colorado_rain,
#'   value = rain_mm, key = station, index = month, label = terrain,
#'   models = list("auto", "cnn", small_mlp = net_mlp(hidden_units = 16))
#' )
#' autoplot(comparison)
#' best_fit(comparison)
#' @export
compare_models <- function(..., models, folds = NULL, using = NULL, cluster = NULL) {
  rlang::check_required(models)
  fit_model <- using %||% suitable_fit(..1, ...names())
  changes <- candidate_changes(models, rlang::current_env())
  options <- compact(list(folds = folds, cluster = dask_cluster(cluster)))
  request <- list(candidates = changes, options = options)
  call <- rlang::current_call()
  fit <- rlang::try_fetch(fit_model(..., model = request), climatorch_error = function(error) {
    error$call <- call
    rlang::cnd_signal(error)
  })
  table <- fit$comparison
  chosen <- changes[[table$model[table$verdict == "chosen"][1]]]
  fit$comparison <- NULL
  fit$code <- utils::modifyList(fit$code, user_code(chosen[["model"]], chosen[["features"]]))
  tibble::new_tibble(table, best = fit, class = "climatorch_comparison")
}

suitable_fit <- function(data, arguments) {
  if (inherits(data, "climatorch_field")) {
    fit_field_model
  } else if (any(c("drivers", "warm_up") %in% arguments)) {
    fit_simulator
  } else if ("target" %in% arguments && is_regression(data, arguments)) {
    fit_regressor
  } else if (any(c("target", "window", "horizon") %in% arguments)) {
    fit_forecaster
  } else if (is.character(data) || length(dim(data)) == 4 || "path" %in% arguments) {
    fit_image_classifier
  } else {
    fit_classifier
  }
}

is_regression <- function(data, arguments) {
  has_times <- "index" %in% arguments || inherits(data, c("tbl_ts", "ts"))
  is_forecast <- any(c("window", "horizon") %in% arguments)
  !is_forecast && ("value" %in% arguments || !has_times)
}

candidate_changes <- function(models, call) {
  models <- if (inherits(models, "climatorch_settings")) list(models) else as.list(models)
  own_name <- function(model) {
    if (rlang::is_string(model)) model else sub("^net_", "", attr(model, "maker") %||% "")
  }
  labels <- ifelse(rlang::have_name(models), names(models), vapply(models, own_name, ""))
  if (!length(labels) || !all(nzchar(labels)) || anyDuplicated(labels)) {
    abort_climatorch("Give each of `models` a name of its own.", call = call)
  }
  as_changes <- function(model) {
    if (identical(attr(model, "maker"), "train_options")) {
      list(training = model)
    } else if (is.list(model) && !is.object(model)) {
      model
    } else {
      list(model = model)
    }
  }
  rlang::set_names(lapply(models, as_changes), labels)
}

#' @param comparison The result of `compare_models()`.
#' @rdname compare_models
#' @export
best_fit <- function(comparison) {
  require_fit(comparison, "climatorch_comparison")
  attr(comparison, "best")
}

#' @export
autoplot.climatorch_comparison <- function(object, ...) {
  rlang::check_dots_empty()
  table <- plain_table(object)
  table$part <- factor(table$part, unique(table$part))
  chosen <- table[table$verdict == "chosen", ]
  marks <- ggplot2::aes(colour = .data$verdict)
  plot_intervals(table, table$model) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$estimate),
      chosen,
      colour = grey,
      linetype = 2
    ) +
    ggplot2::geom_point(marks, size = 3) +
    ggplot2::facet_wrap("part") +
    ggplot2::scale_colour_manual(
      values = c(chosen = orange, better = "#009E73", tie = blue, worse = grey)
    ) +
    ggplot2::labs(
      x = paste0(table$metric[1], ", with its 95% interval"),
      colour = "Against the\nchosen model"
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(panel.spacing.x = ggplot2::unit(2, "lines"))
}
