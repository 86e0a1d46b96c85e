test_that("a forecast comes back in the classes that were given", {
  weather <- make_weather()
  fit <- weather_fit(weather)
  ahead <- forecast(fit, weather)
  expect_named(
    ahead,
    c("station", "variable", "origin", "lead", "time", "prediction", "lower", "upper")
  )
  expect_identical(ahead$time, rep(max(weather$time) + 3600 * 1:3, 2))
  expect_identical(levels(ahead$station), levels(weather$station))
  expect_identical(predict(fit, weather), ahead)
  held_out <- augment(fit)
  expect_equal(glance(fit)$mae, mean(abs(held_out$actual - held_out$prediction)))
  expect_lt(glance(fit)$mae, 1)
  expect_equal(hindcast(fit, weather)$prediction, held_out$prediction, tolerance = 1e-5)
  expect_output(print(fit), "seasonal naive")
})

test_that("a tsibble and a ts bring their own roles", {
  months <- tsibble::as_tsibble(datasets::nottem)
  fit <- quick_forecaster(months, target = value)
  expect_identical(forecast(fit, months)$time, tsibble::yearmonth("1940 Jan") + 0:2)
  expect_equal(glance(quick_forecaster(datasets::nottem)), glance(fit))
  expect_identical(forecast(quick_forecaster(datasets::Nile), datasets::Nile)$time, 1971 + 0:2)
})

test_that("future covariates, thresholds and levels reach the model", {
  weather <- make_weather()
  past <- weather[weather$time < max(weather$time) - 3 * 3600, ]
  fit <- weather_fit(past, future = pressure, test = 0)
  ahead <- forecast(fit, past, future = weather, threshold = 5, level = 0.5)
  expect_true(all(ahead$prob_above_5 >= 0 & ahead$prob_above_5 <= 1))
  expect_true(all(ahead$upper < forecast(fit, past, weather)$upper))
  expect_snapshot(forecast(fit, past), error = TRUE)
  expect_snapshot(weather_fit(weather, window = 1000), error = TRUE)
})

test_that("a backtest and further training leave the fit as it was", {
  weather <- make_weather()
  fit <- weather_fit(weather, test = as.Date("2021-03-20"))
  before <- forecast(fit, weather)
  rolled <- backtest(fit, weather, folds = 2)
  expect_equal(unique(tidy(rolled, "by_fold")$fold), 1:2)
  expect_equal(glance(backtest(fit, weather, refit = FALSE))$mae, glance(fit)$mae)
  further <- continue_training(fit, weather, train_options(epochs = 2))
  expect_equal(tidy(further)$epoch, 1:2)
  expect_false(identical(forecast(further, weather), before))
  expect_identical(forecast(fit, weather), before)
})

test_that("a forecaster survives saveRDS() and its model file", {
  weather <- make_weather()
  fit <- weather_fit(weather)
  path <- withr::local_tempfile()
  write_fit(fit, path)
  for (copy in list(unserialize(serialize(fit, NULL)), read_fit(path))) {
    expect_identical(forecast(copy, weather), forecast(fit, weather))
  }
})

test_that("the plots draw the results", {
  weather <- make_weather()
  fit <- weather_fit(weather)
  ahead <- forecast(fit, weather)
  expect_equal(ggplot2::layer_data(autoplot(ahead, weather), 3)$y, ahead$prediction)
  expect_setequal(ggplot2::layer_data(autoplot(fit, "lead"), 2)$y, tidy(fit, "by_lead")$mae)
  expect_equal(nlevels(ggplot2::layer_data(autoplot(fit))$PANEL), 2)
  periods <- find_periods(weather, temp, time, station)
  expect_equal(periods$period[1], 24, tolerance = 0.01)
  expect_equal(ggplot2::layer_data(autoplot(periods), 3)$label[1], "1", ignore_attr = TRUE)
})

test_that("the table helpers keep the user's columns", {
  weather <- make_weather()
  prepared <- weather |>
    add_calendar(time, "day") |>
    add_lags(temp, 1, time, station) |>
    add_wind_vector(temp, pressure) |>
    quietly()
  expect_identical(prepared[names(weather)], weather)
  expect_equal(prepared$temp_lag1[1:3], c(NA, weather$temp[1:2]))
  expect_equal(prepared$day_cos[1], 1)
  expect_equal(range(scale_columns(weather, temp, "minmax")$temp), 0:1)
  daily <- quietly(resample_series(weather, "day", time, station))
  expect_equal(daily$temp[1], mean(weather$temp[1:24]))
})

test_that("the Bureau's files are read", {
  path <- withr::local_tempfile(
    lines = c(
      paste0(
        "Product code,Bureau of Meteorology station number,Year,Month,Day,",
        "Rainfall amount (millimetres),Period over which rainfall was measured (days),Quality"
      ),
      "IDCJAC0009,000001,1990,01,02,0.0,,Y",
      "IDCJAC0009,000001,1990,01,04,12.4,2,N"
    )
  )
  expect_message(rain <- read_bom(path), class = "climatorch_note")
  expect_identical(rain$date, as.Date(c("1990-01-02", "1990-01-04")))
  expect_identical(rain$rain_mm, c(0, NA))
})

test_that("an origin at midnight is a date-time like the forecast's times", {
  weather <- make_weather(241)
  start <- as.POSIXct("2021-06-01", tz = "UTC")
  weather$time <- format(start + 3600 * 0:240, "%Y-%m-%d %H:%M")[c(1:241, 1:241)]
  ahead <- forecast(weather_fit(weather), weather)
  expect_equal(as.double(ahead$time - ahead$origin, units = "hours"), ahead$lead)
})

test_that("one line forecasts a ts from its end, and a file holds no data", {
  fit <- fit_forecaster(datasets::co2, horizon = 12)
  ahead <- forecast(fit)
  expect_equal(ahead, forecast(fit, datasets::co2), tolerance = 1e-5)
  expect_equal(format(ahead$time[1]), "1998 Jan")
  expect_lt(glance(fit)$mae, 0.6)
  expect_output(print(fit), "^The model (beats|ties with).*Inputs: value")
  write_fit(fit, path <- withr::local_tempfile())
  expect_error(forecast(read_fit(path)), "Give `new_data`")
})

test_that("sample paths, and a fable's, keep the dependence between leads", {
  skip_if_not_installed("fabletools")
  withr::local_seed(1)
  fit <- fit_forecaster(stats::ts(cumsum(stats::rnorm(200))), horizon = 6, test = 0)
  paths <- matrix(sample_paths(fit, n = 500)$value, ncol = 6, byrow = TRUE)
  expect_equal(stats::cor(paths[, 5], paths[, 6]), sqrt(5 / 6), tolerance = 0.08)
  samples <- distributional::parameters(fabletools::as_fable(forecast(fit))$value)$x
  expect_equal(stats::cor(samples[[5]], samples[[6]]), sqrt(5 / 6), tolerance = 0.08)
})

test_that("limits, directions and thresholds cross to Python", {
  weather <- make_weather()
  fit <- weather_fit(weather, limits = list(temp = c(3, Inf)), threshold = 6)
  expect_equal(min(augment(fit)$lower), 3)
  scores <- tidy(fit, "thresholds")
  expect_gt(scores$estimate[scores$model == "model" & scores$metric == "roc_area"], 0.9)
  expect_s3_class(ggplot2::ggplot_build(autoplot(fit, "thresholds"))$plot, "ggplot")
  weather$temp <- (10 * (weather$temp - 5)) %% 360
  expect_lt(glance(weather_fit(weather, circular = TRUE))$mae, 15)
})

test_that("Chronos-2 forecasts from R", {
  skip_if_not(reticulate::py_module_available("chronos"))
  fit <- tryCatch(
    fit_forecaster(datasets::nottem, horizon = 6, model = "chronos", test = 0),
    climatorch_setup_error = function(error) {
      skip_if(grepl("download failed", conditionMessage(error)), "the download failed")
      stop(error)
    }
  )
  usual <- as.numeric(tapply(datasets::nottem, stats::cycle(datasets::nottem), mean))
  expect_equal(forecast(fit)$prediction, usual[1:6], tolerance = 0.05)
  expect_match(toString(tidy(fit, "facts")$value), "amazon/chronos-2 at [0-9a-f]{40}")
})
