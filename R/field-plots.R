#' Map a field
#'
#' @param object A field.
#' @param time,variable,level,member Which map: by default the last time, and the first of the rest.
#' @param ... Not used.
#' @return A ggplot. Masked cells are grey. Every cell is drawn at its latitude and longitude.
#' @export
autoplot.climatorch_field <- function(
  object,
  time = NULL,
  variable = NULL,
  level = NULL,
  member = NULL,
  ...
) {
  rlang::check_dots_empty()
  chosen <- call_python(
    "fields.one_map",
    field = field_to_python(object),
    time = time,
    variable = variable,
    level = level,
    member = member
  )
  map <- new_field(chosen$field)
  map_cells(map, chosen$outlines) +
    map_scale(map) +
    ggplot2::coord_equal(expand = FALSE) +
    map_axes() +
    ggplot2::labs(fill = map$attrs$units, title = chosen$title) +
    ggplot2::theme_minimal()
}

map_cells <- function(map, outlines) {
  if (is.null(outlines)) {
    cells <- ggplot2::aes(.data$lon, .data$lat, fill = .data[[map$name]])
    return(ggplot2::ggplot(tibble::as_tibble(map), cells) + ggplot2::geom_rect(cell_edges(map)))
  }
  cells <- ggplot2::aes(.data$lon, .data$lat, fill = .data$value, group = .data$cell)
  # An edge of the cell's own colour closes the seams between cells.
  ggplot2::ggplot(outlines, cells) +
    ggplot2::geom_polygon(ggplot2::aes(colour = ggplot2::after_scale(.data$fill)), linewidth = 0.1)
}

map_axes <- function() {
  degrees <- function(x, sides) {
    paste0(round(abs(x), 6), "\u00b0", ifelse(x %% 180 == 0, "", sides[1 + (x > 0)]))
  }
  list(
    ggplot2::scale_x_continuous(NULL, meridians, labels = \(x) {
      degrees((x + 180) %% 360 - 180, c("W", "E"))
    }),
    ggplot2::scale_y_continuous(NULL, labels = \(y) degrees(y, c("S", "N")))
  )
}

meridians <- function(range) {
  if (diff(range) < 90) pretty(range) else seq(-360, 360, by = if (diff(range) > 210) 60 else 30)
}

# Each cell reaches half-way to its neighbours, so that an uneven grid has no stripes.
cell_edges <- function(map) {
  edge <- function(centres, side) {
    axis <- sort(unique(centres))
    steps <- if (length(axis) > 1) diff(axis) else 1
    steps <- if (side < 0) c(steps[1], steps) else c(steps, steps[length(steps)])
    centres + side * steps[match(centres, axis)] / 2
  }
  ggplot2::aes(
    xmin = edge(.data[[map$dims[2]]], -1),
    xmax = edge(.data[[map$dims[2]]], 1),
    ymin = edge(.data[[map$dims[1]]], -1),
    ymax = edge(.data[[map$dims[1]]], 1)
  )
}

land <- "#BBBBBB"

map_scale <- function(map) {
  if (is.null(map$attrs$anomaly_base)) {
    ggplot2::scale_fill_viridis_c(na.value = land)
  } else {
    symmetric <- function(range) c(-1, 1) * max(abs(range))
    ggplot2::scale_fill_distiller(palette = "RdBu", limits = symmetric, na.value = land)
  }
}

#' Plot a field model
#'
#' @param object A fit from [fit_field_model()].
#' @param type `"lead"`: skill by lead, beside the baselines. `"month"`: skill by start month.
#'   `"time"`: the held-out probabilities or values over time. `"loss"`, for a network.
#' @param lead The leads to draw over time; by default all.
#' @param ... Not used.
#' @return A ggplot.
#' @export
autoplot.climatorch_field_model <- function(object, type = NULL, lead = NULL, ...) {
  rlang::check_dots_empty()
  default <- c(plot_types(object), "lead")[1]
  type <- rlang::arg_match0(type %||% default, c("lead", "month", "time", "loss"), "type")
  if (type == "loss" && !"loss" %in% plot_types(object)) {
    abort_climatorch("An \"auto\" model is solved exactly, so it has no loss history.")
  }
  tables <- c(lead = "scores", month = "by_month", time = "predictions", loss = "history")
  table <- fit_table(object, tables[[type]])
  plot <- switch(
    type,
    lead = plot_field_skill(table),
    month = plot_start_months(table),
    time = plot_field_forecasts(table, lead, object$label),
    loss = plot_loss(table)
  )
  plot + ggplot2::theme_minimal()
}

#' @export
plot_types.climatorch_field_model <- function(fit) {
  held_out <- if (!is.null(fit$tables$scores)) c("lead", "month", "time")
  c(held_out, if (nrow(fit$tables$history)) "loss")
}

plot_field_skill <- function(scores) {
  headline <- scores[scores$metric == scores$metric[1], ]
  headline$model <- factor(headline$model, unique(headline$model))
  apart <- ggplot2::position_dodge(0.06 * max(1, diff(range(scores$lead))))
  ggplot2::ggplot(headline, ggplot2::aes(.data$lead, .data$estimate, colour = .data$model)) +
    (if (length(unique(scores$lead)) > 1) ggplot2::geom_line(position = apart, na.rm = TRUE)) +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$low, ymax = .data$high),
      position = apart,
      size = 0.3,
      na.rm = TRUE
    ) +
    ggplot2::scale_x_continuous(breaks = unique(scores$lead), minor_breaks = NULL) +
    ggplot2::scale_colour_manual(values = model_colours) +
    ggplot2::labs(
      x = "Lead (steps)",
      y = paste0("Held-out ", scores$metric[1], ",\nwith its 95% interval"),
      colour = NULL
    )
}

plot_start_months <- function(by_month) {
  own <- by_month[by_month$model == "model", ]
  cells <- ggplot2::aes(factor(.data$month, 1:12, month.abb), factor(.data$lead))
  ggplot2::ggplot(own, cells) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$estimate)) +
    ggplot2::scale_fill_viridis_c() +
    ggplot2::labs(x = "Start month", y = "Lead (steps)", fill = paste0("Held-out\n", own$metric[1]))
}

plot_field_forecasts <- function(forecasts, leads, label, call = rlang::caller_env()) {
  if (!all(leads %in% forecasts$lead)) {
    abort_climatorch(
      paste0("`lead` must be among ", toString(unique(forecasts$lead)), "."),
      call = call
    )
  }
  rows <- forecasts[forecasts$lead %in% (leads %||% forecasts$lead), ]
  member <- rows[["member"]][1]
  rows <- if (is.null(member)) rows else rows[rows$member == member, ]
  if (is.character(rows$time)) {
    # A day that the real calendar lacks has no place on a date axis.
    rows$time <- as.Date(rows$time, "%Y-%m-%d")
    rows <- rows[!is.na(rows$time), ]
  }
  (if (is.factor(rows$truth)) plot_probabilities(rows) else plot_values(rows, label)) +
    ggplot2::facet_wrap("lead", ncol = 1, labeller = ggplot2::as_labeller(\(x) paste("Lead", x))) +
    ggplot2::labs(x = "Time of the target", title = if (!is.null(member)) paste("Member", member))
}

class_colours <- function(n) {
  rep_len(c("#0072B2", "#CCCCCC", "#D55E00", "#009E73", "#CC79A7", "#F0E442", "#56B4E9"), n)
}

plot_probabilities <- function(rows) {
  levels <- levels(rows$truth)
  chances <- tidyr::pivot_longer(rows, dplyr::starts_with("prob_"), names_prefix = "prob_")
  chances$class <- factor(chances$name, levels)
  width <- 1.15 * ggplot2::resolution(as.double(rows$time), zero = FALSE)
  chances <- dplyr::mutate(chances, top = cumsum(.data$value), .by = c("origin", "lead"))
  ggplot2::ggplot(chances, ggplot2::aes(.data$time)) +
    ggplot2::geom_tile(
      ggplot2::aes(y = .data$top - .data$value / 2, height = .data$value, fill = .data$class),
      width = width
    ) +
    ggplot2::geom_tile(
      ggplot2::aes(y = 1.2, fill = .data$truth),
      rows,
      width = width,
      height = 0.12
    ) +
    ggplot2::scale_y_continuous(breaks = c(0, 0.5, 1, 1.2), labels = c(0, 0.5, 1, "observed")) +
    ggplot2::scale_fill_manual(values = class_colours(length(levels)), limits = levels) +
    ggplot2::labs(y = "Probability", fill = NULL)
}

plot_values <- function(rows, label) {
  values <- tidyr::pivot_longer(rows, c("truth", "prediction"))
  ggplot2::ggplot(values, ggplot2::aes(.data$time, .data$value, colour = .data$name)) +
    ggplot2::geom_line() +
    ggplot2::scale_colour_manual(values = c(prediction = blue, truth = grey)) +
    ggplot2::labs(y = label, colour = NULL)
}
