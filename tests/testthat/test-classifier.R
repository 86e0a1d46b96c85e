test_that("a fit reports held-out results as tibbles and plots", {
  fit <- series_fit(group = state, test = 0.3)
  held_out <- augment(fit)
  expect_named(
    held_out,
    c("station", "kind", ".pred_class", ".pred_fast", ".pred_middle", ".pred_slow")
  )
  expect_equal(glance(fit)$accuracy, mean(held_out$kind == held_out$.pred_class))
  expect_equal(glance(fit)$n_test, 12)
  expect_gt(glance(fit)$accuracy_low, glance(fit)$baseline_accuracy)
  expect_length(unique(make_rain()$state[make_rain()$station %in% held_out$station]), 2)
  expect_equal(tidy(fit)$epoch, 1:30)
  expect_equal(sum(tidy(fit, "confusion")$n), 12)
  expect_output(print(fit), "majority +0.333")
  for (type in c("loss", "confusion", "scores", "reliability")) {
    expect_gt(nrow(ggplot2::layer_data(autoplot(fit, type = type), 2)), 0)
  }
})

test_that("long features, a wide table and raw series give the same model", {
  rain <- make_rain()
  features <- rain_features(rain)
  expected <- quietly(predict(quick_fit(features), features, type = "prob"))
  wide <- widen_features(features)
  expect_equal(predict(quick_fit(wide[36:1, rev(names(wide))]), wide, type = "prob"), expected[-1])
  expect_equal(
    predict(series_fit(rain), rain)$.pred_class,
    predict(quick_fit(wide), wide)$.pred_class
  )
})

test_that("labels and ids come back with their values, levels and order", {
  rain <- make_rain()
  levels <- c("é t", "unused", "NA", "{x}")
  rain$kind <- factor(levels[c(4, 1, 3)][factor(rain$kind)], levels)
  rain$station <- as.integer(factor(rain$station))
  fit <- series_fit(rain, test = 0)
  predicted <- predict(fit, rain)
  expect_identical(predicted, tibble::tibble(station = 1:36, .pred_class = rain$kind[1:36 * 36]))
  expect_named(predict(fit, rain, type = "prob"), c("station", paste0(".pred_", levels)))
  expect_equal(levels(augment(series_fit(label = kind == "fast"))$.pred_class), c("FALSE", "TRUE"))
  expect_equal(glance(fit)$n_test, 0)
})

test_that("the raw-series networks take a matrix, and a mostly missing series gets NA", {
  by_row <- matrix(make_rain()$rain, 36, byrow = TRUE)
  labels <- rep_len(0:2, 36)
  for (model in list("cnn", net_gru(hidden_units = 8))) {
    fit <- quick_fit(by_row, label = labels, model = model)
    predicted <- quietly(predict(fit, rbind(by_row[1:3, ], NA)))
    expect_equal(predicted$.pred_class, factor(c(0:2, NA)))
  }
})

test_that("a column that the label is computed from is not a feature", {
  table <- withr::with_seed(1, data.frame(height = stats::rnorm(60), noise = stats::rnorm(60)))
  expect_equal(quick_fit(table, label = height > 0)$columns, c("id", "noise"))
})

test_that("set.seed() governs the fit, and test rows do not", {
  rain <- make_rain()
  chances <- function(fit) predict(fit, rain, type = "prob")
  fit <- series_fit(rain)
  expect_identical(series_fit(rain)$model, fit$model)
  expect_false(identical(chances(series_fit(rain, seed = 2)), chances(fit)))
  altered <- dplyr::mutate(rain, rain = ifelse(station %in% augment(fit)$station, rev(rain), rain))
  expect_identical(chances(series_fit(altered)), chances(fit))
  expect_equal(predict(fit, rain[1:36, ], type = "prob"), chances(fit)[1, ], tolerance = 1e-5)
})

test_that("bad input names its cause, without a Python traceback", {
  rain <- make_rain()
  fit <- series_fit(test = 0, epochs = 1)
  expect_snapshot(error = TRUE, {
    fit_classifier(rain, rain, station, month)
    fit_classifier(rain, rain, station, month, label = month)
    fit_classifier(rain, rain, station, label = kind)
    fit_classifier(rain, rain, station, month, kind, model = net_mlp(hidden_units = -1))
    fit_classifier(rain_features(), model = "lstm")
    fit_classifier(rain_features(), test = 20)
    predict(fit, rain[-3])
    autoplot(fit, type = "confusion")
  })
})
