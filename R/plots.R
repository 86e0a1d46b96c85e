#' Plot a fit
#'
#' @param object,fit A fit.
#' @param type `"loss"`; or, with held-out results, `"scores"` (beside the baselines) and, for a
#'   classifier, `"confusion"` or `"reliability"`; for a regressor, `"predicted"` (against the
#'   actual values); for a forecaster, `"forecast"` or `"lead"`; for a simulator, `"hydrograph"`,
#'   `"duration"` or `"nse"`; given a `threshold`, `"thresholds"` (reliability).
#'   By default the most telling one.
#' @param ... Not used.
#' @return A ggplot. `plot_types()` gives the types that a fit has, the most telling first.
#' @export
autoplot.climatorch_fit <- function(object, type = NULL, ...) {
  rlang::check_dots_empty()
  kind <- plot_kinds()[[chosen_plot(object, type)]]
  table <- fit_table(object, kind$table)
  attr(table, "label") <- object$label
  kind$draw(table) + ggplot2::theme_minimal() + kind$theme
}

chosen_plot <- function(fit, type, hint = NULL, call = rlang::caller_env()) {
  types <- plot_types(fit)
  if (rlang::is_string(chosen <- type %||% types[1], types)) {
    return(chosen)
  }
  causes <- c(
    if (is.null(fit$tables$scores)) "It has no held-out results: it was trained with `test = 0`.",
    if (!"loss" %in% types && chosen %in% c("loss", NA)) "It has no epochs, so no loss history.",
    hint
  )
  problem <- if (length(types)) {
    paste0("`type` must be one of this fit's plots: ", toString(dQuote(types, FALSE)), ".")
  } else {
    "This fit has nothing to plot."
  }
  abort_climatorch(c(problem, rlang::set_names(causes %||% character(), "i")), call = call)
}

#' @rdname autoplot.climatorch_fit
#' @export
plot_types <- function(fit) {
  UseMethod("plot_types")
}

#' @export
plot_types.climatorch_fit <- function(fit) {
  is_possible <- function(kind) {
    table <- fit$tables[[kind$table]]
    NROW(table) > 0 && all(kind$needs %in% names(table))
  }
  names(Filter(is_possible, plot_kinds()))
}

plot_kinds <- function() {
  slanted <- ggplot2::theme(
    axis.text.x = ggplot2::element_text(angle = 40, hjust = 1),
    panel.grid = ggplot2::element_blank()
  )
  list(
    forecast = list(table = "recent_forecasts", draw = plot_forecast),
    hydrograph = list(table = "hydrograph", draw = plot_hydrograph),
    duration = list(table = "duration_curve", draw = plot_duration_curve),
    nse = list(table = "nse_by_place", draw = plot_nse_by_place),
    lead = list(table = "by_lead", draw = plot_error_by_lead),
    confusion = list(table = "confusion", draw = plot_confusion, theme = slanted),
    reliability = list(table = "reliability", draw = plot_reliability),
    predicted = list(table = "predictions", draw = plot_predicted, needs = c("truth", "lower")),
    thresholds = list(table = "threshold_reliability", draw = plot_threshold_reliability),
    scores = list(table = "scores", draw = plot_scores),
    loss = list(table = "history", draw = plot_loss)
  )
}

blue <- "#0072B2"
orange <- "#D55E00"
grey <- "#666666"
model_colours <- c(blue, orange, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", grey)

plot_loss <- function(history) {
  losses <- tidyr::pivot_longer(
    history,
    c("train_loss", "validation_loss"),
    names_to = "part",
    names_pattern = "(.*)_loss",
    values_to = "loss",
    values_drop_na = TRUE
  )
  restored <- dplyr::filter(history, .data$kept, .data$epoch < max(.data$epoch), .by = "net")
  ggplot2::ggplot(losses, ggplot2::aes(.data$epoch, .data$loss, colour = .data$part)) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$epoch),
      restored,
      colour = grey,
      linetype = 2
    ) +
    (if (max(history$epoch) > 1) ggplot2::geom_line else ggplot2::geom_point)(
      ggplot2::aes(group = paste(.data$net, .data$part))
    ) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::scale_colour_manual(values = c(train = blue, validation = orange)) +
    ggplot2::labs(
      x = "Epoch",
      y = "Loss",
      colour = NULL,
      caption = if (nrow(restored)) "The dashed line marks the weights that were kept."
    )
}

# One labelled row for each estimate and its interval, the first at the top.
plot_intervals <- function(table, labels) {
  table$row <- factor(labels, rev(unique(labels)))
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$row)) +
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data$low, xmax = .data$high),
      colour = blue,
      na.rm = TRUE
    ) +
    ggplot2::geom_point(colour = blue, size = 2.5) +
    ggplot2::labs(y = NULL)
}

facet_variables <- function(table, scales) {
  if (!is.null(table[["variable"]])) ggplot2::facet_wrap("variable", scales = scales)
}

plot_scores <- function(scores) {
  headline <- scores[scores$metric == scores$metric[1], ]
  plot_intervals(headline, headline$model) +
    facet_variables(headline, "free_x") +
    ggplot2::labs(x = paste0("Held-out ", scores$metric[1], ", with its 95% interval"))
}

plot_confusion <- function(confusion) {
  cells <- dplyr::mutate(confusion, share = .data$n / max(1, sum(.data$n)), .by = "truth")
  ggplot2::ggplot(cells, ggplot2::aes(.data$prediction, .data$truth)) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$share), colour = "white") +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$n, colour = I(ifelse(.data$share > 0.6, "white", "black"))),
      cells[cells$n > 0, ]
    ) +
    ggplot2::scale_y_discrete(limits = rev) +
    ggplot2::scale_fill_gradient(low = "#F2F7FC", high = "#08306B", limits = c(0, 1)) +
    ggplot2::coord_equal() +
    ggplot2::labs(x = "Predicted class", y = "True class", fill = "Share of the\ntrue class")
}

plot_reliability <- function(reliability) {
  ggplot2::ggplot(reliability, ggplot2::aes(.data$confidence, .data$accuracy)) +
    reliability_layers() +
    ggplot2::labs(x = "Probability of the predicted class", y = "Share that was right")
}

plot_threshold_reliability <- function(reliability) {
  reliability$panel <- paste(reliability[["variable"]] %||% "", "above", reliability$threshold)
  ggplot2::ggplot(reliability, ggplot2::aes(.data$chance, .data$frequency)) +
    reliability_layers() +
    ggplot2::facet_wrap(~ factor(trimws(panel), unique(trimws(panel)))) +
    ggplot2::labs(x = "Forecast chance", y = "Share of times that it happened")
}

reliability_layers <- function() {
  bounds <- ggplot2::aes(ymin = .data$low, ymax = .data$high)
  list(
    ggplot2::geom_abline(colour = grey, linetype = 2),
    ggplot2::geom_path(colour = blue),
    ggplot2::geom_linerange(bounds, colour = blue, na.rm = TRUE),
    ggplot2::geom_point(colour = blue, size = 2),
    ggplot2::coord_equal(xlim = c(0, 1), ylim = c(0, 1))
  )
}

# With more points than this, their intervals would hide them.
intervals_shown <- 400

plot_predicted <- function(predictions) {
  has_intervals <- nrow(predictions) <= intervals_shown
  values <- predictions[c("truth", "prediction", if (has_intervals) c("lower", "upper"))]
  limits <- range(values, finite = TRUE)
  bounds <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper)
  ggplot2::ggplot(predictions, ggplot2::aes(.data$truth, .data$prediction)) +
    ggplot2::geom_abline(colour = grey, linetype = 2) +
    (if (has_intervals) ggplot2::geom_linerange(bounds, colour = blue, alpha = 0.25)) +
    ggplot2::geom_point(colour = blue, alpha = min(0.9, 20 / sqrt(nrow(predictions)))) +
    ggplot2::coord_equal(xlim = limits, ylim = limits) +
    ggplot2::labs(
      x = paste("Actual", attr(predictions, "label")),
      y = "Held-out prediction",
      caption = if (has_intervals) "Each line is a 90% interval."
    )
}
