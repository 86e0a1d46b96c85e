skip_if_not_installed("fabletools")

weather <- make_weather()
known <- weather[weather$time <= max(weather$time) - 3 * 3600, ]
fit <- weather_fit(known)

test_that("hilo() gives the fit's own intervals at any level, after a filter too", {
  ahead <- forecast(fit, known, level = 0.73, quantiles = 0.5)
  expect_equal(names(ahead)[-(1:8)], "q_0.5")
  east <- dplyr::filter(ahead, station == "east", lead > 1)
  fable <- fabletools::as_fable(east[2:1, ])
  bounds <- fabletools::hilo(fable, 73)$`73%`
  expect_equal(c(bounds$lower, bounds$upper), c(east$lower, east$upper), tolerance = 1e-5)
  expect_equal(stats::median(fable$temp), east$q_0.5, tolerance = 1e-5)
})

test_that("accuracy() scores a forecast and a hindcast", {
  actual <- tsibble::as_tsibble(weather, key = station, index = time)
  ahead <- forecast(fit, known)
  errors <- dplyr::inner_join(ahead, weather, c("station", "time"))
  scores <- fabletools::accuracy(fabletools::as_fable(ahead), actual, by = ".model")
  expect_equal(scores$MAE, mean(abs(errors$temp - errors$prediction)), tolerance = 0.1)
  past <- hindcast(fit, weather, stride = 2, distribution = TRUE)
  fable <- fabletools::as_fable(past)
  expect_equal(tsibble::key_vars(fable), c("station", "origin", ".model"))
  scores <- fabletools::accuracy(fable, actual, by = ".model")
  expect_equal(scores$MAE, mean(abs(past$actual - past$prediction), na.rm = TRUE), tolerance = 0.1)
  expect_error(fabletools::as_fable(augment(fit)), "distribution = TRUE")
})

test_that("several targets share a response, and a lone monthly series needs no key", {
  both <- quick_forecaster(known, c(temp, pressure), time, station, test = 0)
  fable <- fabletools::as_fable(forecast(both, known))
  expect_equal(fabletools::response_vars(fable), "value")
  expect_equal(tsibble::n_keys(fable), 4)
  months <- tsibble::as_tsibble(datasets::nottem)
  ahead <- forecast(quick_forecaster(months[1:237, ], value, test = 0), months[1:237, ])
  expect_lt(fabletools::accuracy(fabletools::as_fable(ahead), months)$MAE, 5)
})
