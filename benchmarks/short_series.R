# The default forecaster on short real series, beside fable's automatic ARIMA and ETS.
# Each is fitted anew at five origins, and scored by the pinball loss at 0.1, 0.5 and 0.9.

library(climatorch)
source("benchmarks/common.R")

levels <- c(0.1, 0.5, 0.9)
in_r <- c(
  "AirPassengers", "austres", "discoveries", "LakeHuron", "ldeaths", "lh", "lynx", "nhtemp",
  "Nile", "nottem", "UKDriverDeaths", "UKgas", "USAccDeaths", "WWWusage"
)
series <- mget(in_r, inherits = TRUE)
series$co2 <- stats::window(datasets::co2, 1985)

rain <- read_divisions()
for (at in 1:3) {
  record <- rain$rain_mm[rain$division == unique(rain$division)[100 * at + 5]]
  years <- utils::tail(colSums(matrix(record, 12)), 15 + 25 * at)
  months <- utils::tail(record, 60 * at + 24)
  series[[paste("yearly rain", at)]] <- stats::ts(years)
  series[[paste("monthly rain", at)]] <- stats::ts(months, frequency = 12)
}
monthly <- function(table, column, rows) {
  months <- substr(gsub("-", "", table$date[rows]), 1, 6)
  means <- tapply(table[[column]][rows], months, mean, na.rm = TRUE)
  stats::ts(utils::tail(unname(means), 120), frequency = 12)
}
europe <- utils::read.csv(shared_data("stations", "europe_daily.csv.gz"))
for (station in c("HEATHROW", "OSLO", "ROMA")) {
  series[[paste("temperature", station)]] <- monthly(europe, "temp_mean", europe$station == station)
}
france <- utils::read.csv(shared_data("runoff", "france_daily.csv.gz"))
gauged <- names(which(tapply(!is.na(france$flow_mm), france$basin, all)))
for (basin in utils::tail(gauged, 3)) {
  series[[paste("flow", basin)]] <- monthly(france, "flow_mm", france$basin == basin)
}

score <- function(actual, quantiles) {
  errors <- actual - quantiles
  weights <- matrix(levels, nrow(errors), 3, byrow = TRUE)
  mean(pmax(weights * errors, (weights - 1) * errors))
}

at_origin <- function(x, n, horizon) {
  known <- stats::ts(as.numeric(x)[seq_len(n)], start = 1900, frequency = stats::frequency(x))
  actual <- as.numeric(x)[n + seq_len(horizon)]
  own_time <- system.time({
    fit <- suppressMessages(fit_forecaster(known, horizon = horizon, test = 0))
    own <- as.matrix(forecast(fit, quantiles = levels)[paste0("q_", levels)])
  })[["elapsed"]]
  peer <- function(model) {
    fitted <- fabletools::model(tsibble::as_tsibble(known), model)
    ahead <- fabletools::forecast(fitted, h = horizon)$value
    score(actual, vapply(levels, function(p) stats::quantile(ahead, p), numeric(horizon)))
  }
  value <- NULL
  arima_time <- system.time(arima <- peer(fable::ARIMA(value)))[["elapsed"]]
  losses <- c(auto = score(actual, own), arima = arima, ets = peer(fable::ETS(value)))
  c(losses, own_time = own_time, arima_time = arima_time)
}

results <- t(vapply(
  series,
  function(x) {
    horizon <- c("1" = 3, "4" = 4, "12" = 6)[[as.character(stats::frequency(x))]]
    ends <- length(x) - horizon * 1:5
    rowMeans(vapply(ends, at_origin, numeric(5), x = x, horizon = horizon))
  },
  numeric(5)
))
print(signif(results, 3))
for (peer in c("arima", "ets")) {
  test <- stats::t.test(log(results[, "auto"] / results[, peer]))
  shares <- exp(c(test$estimate, test$conf.int))
  cat(sprintf("Share of %s's loss: %.3f [%.3f, %.3f]\n", peer, shares[1], shares[2], shares[3]))
}
print(colMeans(results[, c("own_time", "arima_time")]))
