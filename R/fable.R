#' Turn forecasts into a fable
#'
#' The distribution is the calibrated one, so fabletools' `hilo()` gives the fit's own intervals at
#' any level up to 99.5%, and `accuracy()` scores it. fabletools takes the distribution's mean as
#' the point forecast. That differs from `prediction` where errors are skewed, and both are kept.
#' It is a sample of 401 values, and those at one position make a path, as in [sample_paths()].
#'
#' @param x The result of [forecast()][forecast.climatorch_forecaster], or of [hindcast()] with
#'   `distribution = TRUE`, or some of its rows.
#' @param ... Not used.
#' @return A fable, with the index and the key of the data. The response is the target or, of
#'   several, `value`, with `variable` as a further key. So is `origin`, in a hindcast.
#' @examplesIf interactive()
#' known <- nyc_weather[nyc_weather$time < as.POSIXct("2013-12-01"), ]
#' fit <- fit_forecaster(known, temp_c, time, airport, window = 72, horizon = 24)
#' fabletools::hilo(fabletools::as_fable(forecast(fit, known)), 80)
#' @exportS3Method fabletools::as_fable
as_fable.climatorch_forecast <- function(x, ...) { # nolint: object_name_linter.
  rlang::check_dots_empty()
  distribution <- forecast_distribution(x)
  keys <- setdiff(names(attr(x, "distribution")$rows), c("variable", "origin", "lead"))
  has_one_target <- vctrs::vec_unique_count(x$variable) == 1
  response <- if (has_one_target) as.character(x$variable[1]) else "value"
  keys <- c(keys, if (!has_one_target) "variable")
  has_one_origin <- vctrs::vec_unique_count(x[keys]) ==
    vctrs::vec_unique_count(x[c(keys, "origin")])
  keys <- c(keys, if (!has_one_origin) "origin")
  index <- attr(x, "index")
  dimnames(distribution) <- response
  table <- tibble::as_tibble(as.list(x)[keys], .rows = nrow(x))
  table[c(".model", index, response)] <- list("climatorch", x$time, distribution)
  table[c(".mean", "prediction")] <- list(mean(distribution), x$prediction)
  series <- tsibble::as_tsibble(table, key = dplyr::all_of(c(keys, ".model")), index = !!index)
  fabletools::as_fable(series, response = response, distribution = !!rlang::sym(response))
}

# `dist_percentile()` would have a wrong mean. A sample at even steps of probability has the right
# one, and gives back the quantiles that it was made from.
forecast_distribution <- function(x, call = rlang::caller_env()) {
  held <- attr(x, "distribution")
  is_whole <- !is.null(held) && all(names(held$rows) %in% names(x))
  rows <- if (is_whole) vctrs::vec_match(tibble::as_tibble(as.list(x)[names(held$rows)]), held$rows)
  if (!length(rows) || anyNA(rows)) {
    cure <- "Pass rows of one `forecast()`, or of one `hindcast()` with `distribution = TRUE`."
    abort_climatorch(c("These forecasts do not carry their distribution.", i = cure), call = call)
  }
  steps <- seq(0, 1, length.out = 401)
  forecasts <- vctrs::vec_group_id(held$rows[setdiff(names(held$rows), c("variable", "lead"))])
  # Each series and origin takes the same paths in another order, so that they are independent.
  orders <- withr::with_seed(1, replicate(max(forecasts), sample(length(steps))))
  distributional::dist_sample(lapply(rows, function(row) {
    at <- held$rows[row, ]
    path <- held$ranks[orders[, forecasts[row]], at$lead, as.integer(at$variable)] %||% TRUE
    stats::approx(held$levels, held$quantiles[row, ], steps, rule = 2)$y[path]
  }))
}

# The quantiles travel beside the table, with the columns that find each row after a filter.
with_distribution <- function(table, ranks) {
  is_quantile <- startsWith(names(table), ".quantile_")
  if (!any(is_quantile)) {
    return(table)
  }
  distribution <- list(
    rows = tibble::as_tibble(as.list(table)[seq_len(match("lead", names(table)))]),
    levels = as.double(sub(".quantile_", "", names(table)[is_quantile], fixed = TRUE)),
    quantiles = unname(as.matrix(table[is_quantile])),
    ranks = ranks
  )
  structure(table[!is_quantile], distribution = distribution)
}
