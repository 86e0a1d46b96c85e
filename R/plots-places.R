#' Map the likeliest tercile
#'
#' @param object The result of [predict()][predict.climatorch_field_model] with `terciles = TRUE`.
#' @param time The first step of the season to show; by default the last that there is.
#' @param lead By default the shortest.
#' @param colours `"rain"`: below normal is brown, and above is green. `"temperature"`: blue and
#'   red.
#' @param ... Not used.
#' @return A ggplot.
#' @export
autoplot.climatorch_outlook <- function(object, time = NULL, lead = NULL, colours = "rain", ...) {
  rlang::check_dots_empty()
  table <- rlang::set_names(tibble::as_tibble(as.list(object)), \(x) sub("^.pred_", "prob_", x))
  plot_places("outlook", table, time = time, lead = lead, colours = colours)
}

plot_places <- function(kind, table, ..., .call = rlang::caller_env()) {
  view <- call_python("fields.place_map", kind = kind, table = table, ..., .call = .call)
  rows <- view$outlines %||% view$table
  labels <- unlist(view$labels)
  if (length(labels)) {
    rows$value <- factor(labels[rows$value + 1], labels)
  }
  ggplot2::ggplot(rows, ggplot2::aes(.data$lon, .data$lat, fill = .data$value)) +
    place_layers(rows, is_grid = !is.null(view$outlines)) +
    place_scale(view) +
    ggplot2::labs(fill = view$legend, title = view$title) +
    ggplot2::theme_minimal()
}

place_layers <- function(rows, is_grid) {
  if (is_grid) {
    return(c(outlined_cells(), map_frame(range(rows$lon), range(rows$lat))))
  }
  around <- function(x) range(x) + c(-1, 1) * max(0.06 * diff(range(x)), 0.2)
  size <- min(5, max(1.2, 55 / sqrt(nrow(rows))))
  dots <- ggplot2::geom_point(shape = 21, size = size, stroke = 0.2, show.legend = TRUE)
  c(map_frame(around(rows$lon), around(rows$lat)), dots)
}

place_scale <- function(view) {
  if (length(view$labels)) {
    colours <- rlang::set_names(unlist(view$colours), unlist(view$labels))
    keys <- ggplot2::guide_legend(reverse = TRUE, override.aes = list(colour = grey, size = 4))
    return(ggplot2::scale_fill_manual(values = colours, drop = FALSE, guide = keys))
  }
  map_scale(view$is_signed)
}

plot_tercile_reliability <- function(reliability) {
  reliability$tercile <- factor(reliability$tercile, c("below", "normal", "above"))
  rows <- reliability[reliability$lead == min(reliability$lead), ]
  ggplot2::ggplot(rows, ggplot2::aes(.data$chance, .data$frequency)) +
    reliability_layers() +
    ggplot2::facet_wrap("tercile") +
    ggplot2::scale_x_continuous(breaks = c(0, 0.5, 1), labels = as.character) +
    ggplot2::labs(x = "Forecast chance", y = "Share of times that it happened")
}
