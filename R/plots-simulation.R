plot_hydrograph <- function(view) {
  plot_forecast(view, c("simulated", "measured"))
}

plot_duration_curve <- function(curves) {
  curves$panel <- factor(curves$panel, unique(curves$panel))
  spans_magnitudes <- min(curves$actual) > 0 && max(curves$actual) > 10 * min(curves$actual)
  if (spans_magnitudes) {
    curves$prediction[curves$prediction <= 0] <- NA
  }
  ggplot2::ggplot(curves, ggplot2::aes(100 * .data$exceedance)) +
    ggplot2::geom_line(ggplot2::aes(y = .data$actual, colour = "measured")) +
    ggplot2::geom_line(ggplot2::aes(y = .data$prediction, colour = "simulated"), na.rm = TRUE) +
    (if (spans_magnitudes) ggplot2::scale_y_log10()) +
    ggplot2::facet_wrap("panel", scales = "free_y") +
    ggplot2::scale_colour_manual(values = c(measured = "black", simulated = blue)) +
    ggplot2::labs(x = "Share of the time that it is exceeded (%)", colour = NULL) +
    ggplot2::ylab(variable_names(curves))
}

plot_nse_by_place <- function(scores) {
  scores$model <- factor(scores$model, unique(scores$model))
  ggplot2::ggplot(scores, ggplot2::aes(.data$nse, .data$share, colour = .data$model)) +
    ggplot2::geom_step() +
    (if (nrow(scores) < 150) ggplot2::geom_point(size = 1)) +
    facet_variables(scores, "fixed") +
    ggplot2::coord_cartesian(xlim = c(max(-1, min(0, scores$nse)), 1), ylim = c(0, 1)) +
    ggplot2::scale_colour_manual(values = model_colours) +
    ggplot2::labs(
      x = "Nash-Sutcliffe efficiency",
      y = "Share of the places at or below it",
      colour = NULL
    )
}
