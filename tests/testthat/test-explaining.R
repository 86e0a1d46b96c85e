test_that("models, optimisers and settings are compared on the same folds", {
  withr::local_seed(1)
  features <- rain_features()
  comparison <- quietly(compare_models(
    features,
    training = train_options(epochs = 30, learn_rate = 0.02),
    folds = 2,
    models = list("linear", idle = train_options("sgd", 1e-9, 1), small = list(model = net_mlp(8)))
  ))
  validation <- comparison[comparison$part == "validation", ]
  expect_equal(validation$model[1:3], c("linear", "idle", "small"))
  expect_equal(validation$verdict[2], "worse")
  chosen <- comparison[comparison$verdict == "chosen", ]
  expect_equal(chosen$estimate[1], max(validation$estimate[1:3]))
  expect_equal(glance(best_fit(comparison))$accuracy, chosen$estimate[2])
  expect_equal(nrow(predict(best_fit(comparison), features)), 36)
  expect_equal(ggplot2::layer_data(autoplot(comparison), 2)$x, comparison$estimate)
  expect_snapshot(compare_models(features, models = list(net_mlp(8), net_mlp(4))), error = TRUE)
  expect_snapshot(compare_models(features, models = list(a = list(epoch = 1))), error = TRUE)
})

test_that("a target makes a comparison of forecasters", {
  withr::local_seed(1)
  comparison <- compare_models(
    make_weather(),
    target = temp,
    index = time,
    key = station,
    window = 12,
    training = train_options(epochs = 2),
    folds = 1,
    models = list(long = "linear", short = list(model = "linear", window = 1))
  )
  expect_s3_class(best_fit(comparison), "climatorch_forecaster")
  expect_contains(comparison$model, c("short", "climatology (baseline)"))
})

test_that("importance finds a planted feature, in the test part or in new data", {
  withr::local_seed(1)
  table <- tibble::tibble(signal = stats::rnorm(120), noise = stats::rnorm(120), kind = signal > 0)
  importance <- input_importance(quick_fit(table, label = kind), table)
  expect_equal(importance$input, c("signal", "noise"))
  expect_equal(ggplot2::layer_data(autoplot(importance), 2)$x, importance$importance)
  fit <- quick_fit(table[1:80, ], label = kind, test = 0)
  expect_gt(input_importance(fit, table, "kind")$low[1], 0)
  expect_snapshot(input_importance(fit, table), error = TRUE)
})

test_that("importance covers a forecaster's lags, and maps", {
  withr::local_seed(1)
  importance <- input_importance(weather_fit(), make_weather())
  expect_equal(importance$input[1], "temp")
  expect_equal(nrow(ggplot2::layer_data(autoplot(importance, "lag"))), 2 * 5)

  dates <- seq(as.Date("1980-01-01"), by = "month", length.out = 200)
  values <- array(stats::rnorm(200 * 12), c(200, 3, 4))
  field <- as_field(values, time = dates, lat = c(-5, 0, 5), lon = 1:4 * 10)
  labels <- tibble::tibble(date = dates[-1], index = values[-200, 3, 2])
  map <- input_importance(quietly(fit_field_model(field, labels, leads = 1)), field) |> quietly()
  expect_equal(unlist(map[1, c("x_min", "y_min")]), c(x_min = 15, y_min = 2.5))
  expect_equal(ggplot2::layer_data(autoplot(map))$xmin, map$x_min)
})
