#' Plot a field model
#'
#' @param object A fit from [fit_field_model()].
#' @param type `"lead"`: skill by lead, beside the baselines. `"month"`: skill by start month.
#'   `"time"`: the held-out probabilities or values over time. `"loss"`, for a network.
#'   For numbers also `"reliability"` of the terciles and, where places have positions, the maps
#'   `"skill"` and `"outlook"`.
#' @param lead The leads to draw over time, by default all; or the one to map.
#' @param place The place to draw over time; by default the first.
#' @param metric The score to map: a column of `tidy(fit, "by_place")`.
#' @inheritParams autoplot.climatorch_outlook
#' @return A ggplot.
#' @export
autoplot.climatorch_field_model <- function(
  object,
  type = NULL,
  lead = NULL,
  ...,
  place = NULL,
  metric = "correlation",
  time = NULL,
  colours = "rain"
) {
  rlang::check_dots_empty()
  is_map <- rlang::is_string(type, c("skill", "outlook"))
  type <- chosen_plot(object, type, if (is_map) "A map needs the positions of the places.")
  table <- fit_table(object, field_plots[[type]])
  plot <- switch(
    type,
    skill = plot_places(type, table, metric = metric, lead = lead),
    outlook = plot_places(type, table, time = time, lead = lead, colours = colours),
    lead = plot_field_skill(table),
    month = plot_start_months(table),
    time = plot_field_forecasts(table, lead, place, object$label),
    reliability = plot_tercile_reliability(table),
    loss = plot_loss(table)
  )
  plot + ggplot2::theme_minimal()
}

# Each plot's table.
field_plots <- c(
  skill = "by_place",
  outlook = "predictions",
  lead = "scores",
  month = "by_month",
  time = "predictions",
  reliability = "tercile_reliability",
  loss = "history"
)

#' @export
plot_types.climatorch_field_model <- function(fit) {
  has_rows <- vapply(field_plots, \(name) NROW(fit$tables[[name]]) > 0, NA)
  setdiff(names(which(has_rows)), if (is.null(fit$tables$by_place[["lat"]])) c("skill", "outlook"))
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

plot_field_forecasts <- function(forecasts, leads, place, label, call = rlang::caller_env()) {
  if (!all(leads %in% forecasts$lead)) {
    abort_climatorch(
      paste0("`lead` must be among ", toString(unique(forecasts$lead)), "."),
      call = call
    )
  }
  rows <- forecasts[forecasts$lead %in% (leads %||% forecasts$lead), ]
  if (!is.null(rows[["place"]])) {
    places <- unique(as.character(rows$place))
    place <- rlang::arg_match0(as.character(place %||% places[1]), places, "place", call)
    rows <- rows[rows$place == place, ]
  }
  member <- rows[["member"]][1]
  rows <- if (is.null(member)) rows else rows[rows$member == member, ]
  if (is.character(rows$time)) {
    # A day that the real calendar lacks has no place on a date axis.
    rows$time <- as.Date(rows$time, "%Y-%m-%d")
    rows <- rows[!is.na(rows$time), ]
  }
  (if (is.factor(rows$truth)) plot_probabilities(rows) else plot_values(rows, label)) +
    ggplot2::facet_wrap("lead", ncol = 1, labeller = ggplot2::as_labeller(\(x) paste("Lead", x))) +
    ggplot2::labs(
      x = "Time of the target",
      title = if (!is.null(member)) paste("Member", member),
      subtitle = place
    )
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
  # Lines do not bridge the summers in a record of winters.
  steps <- diff(as.double(rows$time))
  rows$run <- cumsum(c(0, abs(steps) > 3 * stats::median(abs(steps))))
  values <- tidyr::pivot_longer(rows, c("truth", "prediction"))
  band <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper, group = .data$run)
  lines <- ggplot2::aes(y = .data$value, colour = .data$name, group = paste(.data$name, .data$run))
  ggplot2::ggplot(values, ggplot2::aes(.data$time)) +
    (if ("lower" %in% names(rows)) ggplot2::geom_ribbon(band, rows, fill = blue, alpha = 0.2)) +
    ggplot2::geom_line(lines) +
    ggplot2::scale_colour_manual(values = c(prediction = blue, truth = grey)) +
    ggplot2::labs(y = label, colour = NULL)
}
