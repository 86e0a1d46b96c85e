#' Plot forecasts, or a spectrum
#'
#' Forecasts are drawn with their band, for the first six series and variables of the table. Of
#' many origins, the last are drawn.
#'
#' @param object The result of [forecast()][forecast.climatorch_forecaster], [hindcast()] or
#'   [find_periods()].
#' @param history The data, to draw what came before and what happened.
#' @param lead Draw this lead of each origin, and not whole forecasts end to end.
#' @param ... Not used.
#' @return A ggplot.
#' @export
autoplot.climatorch_forecast <- function(object, history = NULL, lead = NULL, ...) {
  rlang::check_dots_empty()
  if (!is.null(history)) {
    history <- long_table(history, rlang::current_env())
    history <- history[!vapply(history, is.list, NA)]
  }
  view <- call_python(
    "forecast.view",
    forecasts = plain_table(object),
    lead = lead,
    history = history,
    index = attr(object, "index"),
    level = attr(object, "level")
  )
  plot_forecast(view) + ggplot2::theme_minimal()
}

plot_forecast <- function(view, names = c("forecast", "actual")) {
  view$panel <- factor(view$panel, unique(view$panel))
  ahead <- view[!is.na(view$prediction), ]
  band <- ggplot2::aes(ymin = .data$lower, ymax = .data$upper)
  line <- ggplot2::aes(y = .data$prediction, colour = names[1])
  forecast_layers <- if (anyDuplicated(ahead$panel)) {
    list(
      ggplot2::geom_ribbon(band, ahead, fill = blue, alpha = 0.2),
      ggplot2::geom_line(line, ahead)
    )
  } else {
    list(ggplot2::geom_linerange(band, ahead, colour = blue), ggplot2::geom_point(line, ahead))
  }
  actual <- ggplot2::aes(y = .data$actual, colour = names[2])
  ggplot2::ggplot(view, ggplot2::aes(.data$time)) +
    (if (any(!is.na(view$actual))) ggplot2::geom_line(actual, linewidth = 0.3, na.rm = TRUE)) +
    forecast_layers +
    ggplot2::facet_wrap("panel", ncol = 1, scales = "free_y") +
    ggplot2::scale_colour_manual(values = rlang::set_names(c(blue, "black"), names)) +
    ggplot2::guides(x = ggplot2::guide_axis(check.overlap = TRUE)) +
    ggplot2::scale_y_continuous(n.breaks = 4) +
    ggplot2::labs(
      x = NULL,
      y = variable_names(view),
      colour = NULL,
      caption = paste0("The band is the ", view[["band"]][1] %||% "interval", ".")
    )
}

variable_names <- function(view) {
  toString(unique(view[["variable"]]), width = 50)
}

plot_error_by_lead <- function(by_lead) {
  metric <- sub("_low$", "", grep("_low$", names(by_lead), value = TRUE))
  by_lead$model <- factor(by_lead$model, unique(by_lead$model))
  band <- ggplot2::aes(
    ymin = .data[[paste0(metric, "_low")]],
    ymax = .data[[paste0(metric, "_high")]]
  )
  own <- by_lead[by_lead$model == "model", ]
  marks <- ggplot2::aes(y = .data[[metric]], colour = .data$model)
  layers <- if (max(by_lead$lead) > 1) {
    list(ggplot2::geom_ribbon(band, own, fill = blue, alpha = 0.2), ggplot2::geom_line(marks))
  } else {
    list(ggplot2::geom_linerange(band, own, colour = blue), ggplot2::geom_point(marks))
  }
  ggplot2::ggplot(by_lead, ggplot2::aes(.data$lead)) +
    layers +
    facet_variables(by_lead, "free_y") +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::scale_colour_manual(values = model_colours) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(x = "Lead (steps)", y = toupper(metric), colour = NULL)
}

#' @rdname autoplot.climatorch_forecast
#' @export
autoplot.climatorch_periods <- function(object, ...) {
  rlang::check_dots_empty()
  spectrum <- attr(object, "spectrum")
  in_days <- !anyNA(spectrum$days)
  spectrum$length <- if (in_days) spectrum$days else spectrum$period
  peaks <- spectrum[spectrum$is_peak, ]
  plain <- function(x) formatC(x, digits = 3, format = "fg", width = 1)
  ggplot2::ggplot(spectrum, ggplot2::aes(.data$length, .data$amplitude)) +
    ggplot2::geom_line(colour = grey, linewidth = 0.3) +
    ggplot2::geom_point(data = peaks, colour = orange) +
    ggplot2::geom_text(ggplot2::aes(label = plain(.data$length)), peaks, vjust = -0.7) +
    ggplot2::scale_x_log10(labels = plain) +
    ggplot2::scale_y_log10(labels = plain, expand = ggplot2::expansion(c(0.03, 0.1))) +
    ggplot2::labs(x = if (in_days) "Period (days)" else "Period (steps)", y = "Amplitude") +
    ggplot2::theme_minimal()
}
