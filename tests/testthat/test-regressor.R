make_heights <- function(rain) {
  rain$height <- stats::ave(rain$rain, rain$station, FUN = function(x) 100 * stats::sd(diff(x)))
  rain$region <- as.integer(factor(rain$station)) %% 8
  rain
}

test_that("a regressor gives scores, intervals and a plot, with the user's names", {
  rain <- make_heights(make_rain())
  withr::local_seed(1)
  fit <- fit_regressor(rain, rain, station, month, target = height, group = region, folds = 4)
  held_out <- augment(fit)
  expect_named(held_out, c("station", "fold", "height", ".pred", ".pred_lower", ".pred_upper"))
  expect_setequal(held_out$station, rain$station)
  expect_equal(glance(fit)$rmse, sqrt(mean((held_out$height - held_out$.pred)^2)))
  expect_gt(glance(fit)$skill_low, 0)
  expect_equal(glance(fit)$n_train, nrow(held_out))
  expect_output(print(fit), "held out over 4 folds")
  expect_named(predict(fit, rain), c("station", ".pred"))
  wide <- predict(fit, rain, type = "pred_int")
  narrow <- predict(fit, rain, type = "pred_int", level = 0.5)
  expect_identical(wide, augment(fit, rain))
  expect_true(all(wide$.pred_lower < narrow$.pred_lower & narrow$.pred_upper < wide$.pred_upper))
  expect_identical(plot_types(fit), c("predicted", "scores"))
  expect_equal(ggplot2::layer_data(autoplot(fit), 3)$y, held_out$.pred)
  expect_error(autoplot(fit, "confusion"), "predicted")
})

test_that("a regressor takes matrices, features and given folds", {
  rain <- make_heights(make_rain())
  heights <- tapply(rain$height, rain$station, mean)
  series <- do.call(rbind, split(rain$rain, rain$station))
  folds <- rep_len(rep(1:3, each = 3), nrow(series))
  by_rows <- fit_regressor(series, target = as.vector(heights), folds = folds)
  expect_equal(augment(by_rows)$fold, sort(folds))
  expect_named(predict(by_rows, series), ".pred")
  features <- quietly(extract_features(rain, rain, station, month, height, sets = "catch24"))
  expect_gt(quietly(glance(fit_regressor(features, folds = 3)))$r2, 0.8)
  wide <- widen_features(features)
  wide$part <- folds
  fit <- quietly(fit_regressor(wide, target = log(group), folds = part, model = "linear"))
  expect_false(any(c("part", "group") %in% fit$columns))
  expect_error(fit_regressor(rain, rain, station, month), "number to predict with `target`")
})

test_that("rows without a key count from one", {
  withr::local_seed(1)
  fit <- quietly(fit_regressor(airquality, target = Ozone, folds = 3))
  expect_equal(augment(fit)$Ozone, airquality$Ozone[augment(fit)$id])
  expect_equal(sum(grepl("training median", tidy(fit, "notes")$reason)), 1)
  expect_contains(quietly(input_importance(fit, airquality))$input[1:2], "Temp")
})

test_that("regressors are compared, explained and reported", {
  skip_if_not(rmarkdown::pandoc_available("2.0"))
  rain <- make_heights(make_rain())
  withr::local_seed(1)
  blind <- list(model = "gru", training = train_options(epochs = 1, learn_rate = 1e-9))
  comparison <- compare_models(
    rain,
    value = rain,
    key = station,
    index = month,
    target = height,
    models = list("auto", blind = blind),
    folds = 2
  )
  expect_equal(comparison$verdict[1:2], c("chosen", "worse"))
  path <- write_report(best_fit(comparison), withr::local_tempfile(fileext = ".html"), rain)
  page <- paste(readLines(path), collapse = "")
  expect_match(page, "Predict a number from series")
  expect_gte(lengths(gregexpr("<img", page)), 3)
})

test_that("parsnip's regression mode predicts numbers and intervals", {
  skip_if_not_installed("parsnip")
  withr::local_seed(1)
  spec <- parsnip::mlp("regression", "climatorch", hidden_units = 16, epochs = 100)
  fit <- parsnip::fit(spec, mpg ~ wt + hp, mtcars)
  expect_gt(stats::cor(predict(fit, mtcars)$.pred, mtcars$mpg), 0.85)
  bounds <- predict(fit, mtcars, type = "pred_int", level = 0.9)
  expect_named(bounds, c(".pred_lower", ".pred_upper"))
  expect_gt(mean(bounds$.pred_lower < mtcars$mpg & mtcars$mpg < bounds$.pred_upper), 0.8)
})

test_that("folds reach the classifier, the forecaster and the field model", {
  quick <- train_options(epochs = 1)
  folder <- test_path("fixtures", "format-1")
  weather <- utils::read.csv(file.path(folder, "weather.csv"))
  field <- read_field(file.path(folder, "field.nc"))
  fits <- quietly(list(
    fit_classifier(make_rain(), rain, station, month, kind, folds = 2),
    fit_image_classifier(file.path(folder, "images"), model = "cnn", training = quick, folds = 2),
    fit_forecaster(weather, temp, time, station, window = 6, training = quick, folds = 2),
    fit_field_model(field, box_mean(field), leads = 1, folds = 2)
  ))
  for (fit in fits) {
    expect_setequal(augment(fit)$fold, 1:2)
  }
})
