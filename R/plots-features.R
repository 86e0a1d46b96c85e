#' Plot features
#'
#' @param object The result of [extract_features()] or of `theft::calculate_features()`.
#' @param type `"components"`: each series on the first two principal components of the features,
#'   which are standardised and cut at four deviations. `"separation"`: the six features whose ranks
#'   differ most between the classes, without near copies of each other.
#' @param ... Not used.
#' @return A ggplot.
#' @examplesIf interactive()
#' features <- extract_features(colorado_rain, rain_mm, station, month, terrain)
#' autoplot(features)
#' autoplot(features, "separation")
#' @export
autoplot.feature_calculations <- function(object, type = c("components", "separation"), ...) {
  rlang::check_dots_empty()
  type <- rlang::arg_match(type)
  wide <- widen_features(object)
  view <- call_python(
    "features.view",
    kind = type,
    features = wide[!names(wide) %in% names(object)],
    labels = tibble::tibble(id = wide$id, label = wide[["group"]])
  )
  switch(type, components = plot_components, separation = plot_separation)(view) +
    ggplot2::theme_minimal()
}

plot_components <- function(view) {
  axes <- names(view)[1:2]
  n_classes <- nlevels(view[["label"]])
  ggplot2::ggplot(view, ggplot2::aes(.data[[axes[1]]], .data[[axes[2]]])) +
    ggplot2::geom_point(if (n_classes) ggplot2::aes(colour = .data$label), alpha = 0.8) +
    (if (n_classes <= length(model_colours)) {
      ggplot2::scale_colour_discrete(type = model_colours)
    }) +
    (if (n_classes) ggplot2::labs(colour = NULL))
}

plot_separation <- function(view) {
  view$feature <- factor(view$feature, unique(view$feature))
  ggplot2::ggplot(view, ggplot2::aes(.data$value, .data$label)) +
    ggplot2::geom_boxplot(colour = blue, outlier.size = 0.6) +
    ggplot2::facet_wrap("feature", ncol = 2, scales = "free_x") +
    ggplot2::guides(x = ggplot2::guide_axis(check.overlap = TRUE)) +
    ggplot2::labs(x = NULL, y = NULL)
}
