test_that("features are plotted, and widened for prcomp()", {
  features <- rain_features(features = list(one = \(x) 1, first = \(x) if (x[1] > 5.7) x[1] else NA))
  wide <- widen_features(features, complete = TRUE)
  expect_contains(setdiff(names(widen_features(features)), names(wide)), c("user_one", "user_first"))
  expect_s3_class(prcomp(wide[-(1:2)], scale. = TRUE), "prcomp")
  points <- ggplot2::layer_data(autoplot(features))
  expect_gt(summary(lm(x ~ colour, points))$r.squared, 0.9)
  expect_length(unique(autoplot(features, "separation")$data$feature), 6)
  expect_error(autoplot(features[names(features) != "group"], "separation"), "needs the labels")
})

test_that("a wrong plot type, or a horizon in the wrong place, says what is right", {
  fit <- weather_fit()
  expect_error(autoplot(fit, "by_lead"), 'plots: "forecast", "lead", "scores", "loss"')
  expect_error(forecast(fit, h = 24), "forecasts 3 steps.*fit_forecaster")
  exact <- fit_classifier(make_rain(), rain, station, month, kind, test = 0)
  expect_error(autoplot(exact), "nothing to plot.*no epochs")
})

test_that("a forecast's plot names its interval, its variable, and how many series it leaves out", {
  weather <- tidyr::expand_grid(copy = 1:4, make_weather(60))
  fit <- quick_forecaster(weather, temp, time, c(station, copy), level = 0.8)
  plots <- list(autoplot(fit), autoplot(forecast(fit)), autoplot(forecast(fit, level = 0.5)))
  captions <- vapply(plots, \(plot) plot$labels$caption, "")
  expect_equal(captions, sprintf("The band is the %d%% interval.", c(80, 80, 50)))
  expect_equal(plots[[2]]$labels$y, "temp")
  expect_match(levels(plots[[2]]$data$panel)[6], "(6 of 8)", fixed = TRUE)
})
