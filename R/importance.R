#' Find the inputs that a model relies on
#'
#' Permutation importance: how much the loss rises when an input is taken from another row. Only
#' rows that the fit was not trained on are used, whatever else `data` holds. For a fit with
#' `folds`, they are those of the last fold, with that fold's fit.
#'
#' The inputs, by `kind`, are groups of correlated features (`"feature"`); the `"variable"`s,
#' calendar `"month"`s and `"stretch"`es of raw series; a forecaster's `"variable"`s and `"lag"`s;
#' and the patches of a field or image (`"map"`).
#'
#' @param fit A fit.
#' @param data The data of the fit, or new data like it.
#' @param truth The labels of new data: a column's name or a vector for series or images, and a
#'   data frame of dates and labels for a field model. By default those of the fit's test part.
#' @param lead For a forecaster or a field model, the leads to explain. By default all.
#' @param repeats The shuffles to average. By default 3.
#' @inheritParams predict.climatorch_classifier
#' @return A tibble with a row for each `input`, the most important of each `kind` first:
#'   `importance`, the rise in the `loss` named, and its 95% interval. Features add the group's
#'   `members` and a `meaning`, lags their `lag`, and patches their edges.
#' @examplesIf interactive()
#' fit <- fit_forecaster(nyc_weather, temp_c, time, airport, window = 24, horizon = 6)
#' importance <- input_importance(fit, nyc_weather)
#' autoplot(importance, "lag")
#' @export
input_importance <- function(fit, data, truth = NULL, lead = NULL, repeats = NULL, module = NULL) {
  require_fit(fit)
  call <- rlang::current_env()
  if (is.data.frame(truth) || inherits(truth, "climatorch_field")) {
    truth <- field_targets(truth, field_roles(fit), call)$labels
  } else if (rlang::is_string(truth) && is.data.frame(data)) {
    fit$columns <- c(fit$columns, truth)
  }
  table <- call_python(
    "fits.importance",
    fit = fit_to_python(fit, module),
    X = job_input(fit, data, call),
    y = truth,
    lead = lead,
    repeats = repeats,
    random_state = draw_seed()
  )
  tibble::new_tibble(table, class = "climatorch_importance")
}

#' @param object The result of `input_importance()`.
#' @param type The `kind` of input to draw. By default the first.
#' @param ... Not used.
#' @rdname input_importance
#' @export
autoplot.climatorch_importance <- function(object, type = NULL, ...) {
  rlang::check_dots_empty()
  type <- rlang::arg_match0(type %||% object$kind[1], unique(object$kind), "type")
  table <- plain_table(object[object$kind == type, ])
  rise <- paste0("Rise in held-out\n", table$loss[1], " when shuffled")
  draw <- switch(type, lag = plot_lag_importance, map = plot_importance_map, plot_ranking)
  draw(table, rise) + ggplot2::theme_minimal()
}

inputs_shown <- 15

plot_ranking <- function(table, rise) {
  top <- table[seq_len(min(inputs_shown, nrow(table))), ]
  top$estimate <- top$importance
  plot_intervals(top, top$input) +
    ggplot2::geom_vline(xintercept = 0, colour = grey) +
    ggplot2::labs(x = sub("\n", " ", rise))
}

importance_fill <- function(rise) {
  list(
    ggplot2::aes(fill = pmax(.data$importance, 0)),
    ggplot2::scale_fill_gradient(rise, low = "#F2F7FC", high = "#08306B")
  )
}

plot_lag_importance <- function(table, rise) {
  table <- table[table$input %in% unique(table$input)[seq_len(inputs_shown)], ]
  table$lag <- stats::reorder(table$lag, as.integer(sub("-.*", "", table$lag)))
  ggplot2::ggplot(table, ggplot2::aes(.data$lag, factor(.data$input, rev(unique(.data$input))))) +
    importance_fill(rise) +
    ggplot2::geom_tile(colour = "white") +
    ggplot2::guides(x = ggplot2::guide_axis(angle = 40)) +
    ggplot2::labs(x = "Steps before the origin", y = NULL)
}

plot_importance_map <- function(table, rise) {
  edges <- ggplot2::aes(
    xmin = .data$x_min,
    xmax = .data$x_max,
    ymin = .data$y_min,
    ymax = .data$y_max
  )
  axes <- switch(
    table$y_axis[1],
    Latitude = map_frame(range(table$x_min, table$x_max), range(table$y_min, table$y_max)),
    `Pixel row` = ggplot2::scale_y_reverse()
  )
  ggplot2::ggplot(table, edges) +
    importance_fill(rise) +
    ggplot2::geom_rect() +
    axes +
    (if (table$y_axis[1] != "Latitude") ggplot2::coord_equal(expand = FALSE)) +
    ggplot2::labs(x = table$x_axis[1], y = table$y_axis[1])
}
