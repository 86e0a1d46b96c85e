#' Plot images with their classes
#'
#' Draws images under their true class, and the predicted one with its probability. Mistakes are
#' framed. A fit holds no images, so give them again.
#'
#' @param fit From [fit_image_classifier()].
#' @param data,label As in [fit_image_classifier()]. Without labels, only the predictions are shown.
#' @param n The most images to draw, taken from each class in turn.
#' @param held_out Draw only those of `data` that the fit held out.
#' @param mistakes Draw only those that are classed wrongly.
#' @param rgb The three bands to show as red, green and blue, by name or number.
#' @inheritParams predict.climatorch_classifier
#' @return A ggplot.
#' @examples
#' \dontrun{
#' fit <- fit_image_classifier("EuroSAT/train", augment = c("flip", "rotate"))
#' plot_images(fit, "EuroSAT/train", held_out = TRUE, mistakes = TRUE)
#' }
#' @export
plot_images <- function(
  fit,
  data,
  label = NULL,
  n = 16,
  held_out = FALSE,
  mistakes = FALSE,
  rgb = NULL,
  module = NULL
) {
  require_fit(fit, "climatorch_image_classifier")
  rlang::check_required(data)
  roles <- rlang::enquos(label = label)
  if (is.data.frame(data)) {
    roles$label <- or_column(roles$label, fit$label, data)
  }
  input <- image_input(data, rlang::quo(!!fit$columns), roles, rlang::current_env())
  grid <- call_python(
    "images.grid",
    fit = fit_to_python(fit, module),
    data = input$source$data,
    !!!input$constants,
    !!!mget(c("n", "held_out", "mistakes", "rgb"))
  )
  draw_image_grid(grid$table, grid$pictures)
}

# `pictures` is images by height by width by red, green and blue.
draw_image_grid <- function(table, pictures) {
  size <- dim(pictures)
  table$image <- seq_len(size[1])
  pixels <- expand.grid(image = table$image, y = -seq_len(size[2]), x = seq_len(size[3]))
  pixels$colour <- grDevices::rgb(matrix(pictures, ncol = 3))
  frames <- dplyr::mutate(table[table$is_wrong, ], low = -Inf, high = Inf)
  titles <- ggplot2::as_labeller(rlang::set_names(table$title, table$image))
  ggplot2::ggplot() +
    ggplot2::geom_raster(ggplot2::aes(.data$x, .data$y, fill = I(.data$colour)), pixels) +
    ggplot2::geom_rect(
      ggplot2::aes(xmin = .data$low, xmax = .data$high, ymin = .data$low, ymax = .data$high),
      frames,
      fill = NA,
      colour = orange,
      linewidth = 2.5
    ) +
    ggplot2::facet_wrap("image", labeller = titles) +
    ggplot2::coord_equal(expand = FALSE) +
    ggplot2::labs(caption = "Predicted classes, with their probability. Mistakes are framed.") +
    ggplot2::theme_void() +
    ggplot2::theme(
      strip.text = ggplot2::element_text(size = 7.5, margin = ggplot2::margin(2, 0, 3, 0)),
      strip.clip = "off",
      panel.spacing.x = ggplot2::unit(1.2, "lines"),
      plot.margin = ggplot2::margin(6, 6, 6, 6)
    )
}
