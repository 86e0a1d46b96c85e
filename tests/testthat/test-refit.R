expect_refit <- function(final, fit, n_train) {
  testthat::expect_equal(glance(final)$n_train, n_train)
  testthat::expect_equal(tidy(final, "scores"), tidy(fit, "scores"))
  testthat::expect_output(print(final), "as scored before this refit.*The earlier fit's scores")
}

test_that("a classifier is refitted with its label, its group and its kind of input", {
  rain <- make_rain()
  fit <- series_fit(rain, label = kind == "fast", group = state %/% 2)
  expect_refit(final <- quietly(refit(fit, rain)), fit, 36)
  expect_refit(quietly(refit(final, rain)), fit, 36)
  features <- rain_features(rain)
  fit <- quick_fit(features)
  expect_refit(quietly(refit(fit, features)), fit, 36)
  values <- matrix(rain$rain, 36, byrow = TRUE)
  kinds <- rep_len(c("fast", "middle", "slow"), 36)
  fit <- quick_fit(values, label = kinds, sets = "catch24")
  expect_refit(quietly(refit(fit, values)), fit, 36)
})

test_that("a regressor from a file is refitted", {
  withr::local_seed(1)
  fit <- fit_regressor(datasets::mtcars, target = mpg, threshold = 20)
  expect_refit(refit(fit, datasets::mtcars), fit, 32)
  write_fit(fit, path <- withr::local_tempfile())
  expect_refit(refit(read_fit(path), datasets::mtcars), fit, 32)
})

test_that("a forecaster, a field model and an image model are refitted", {
  fit <- fit_forecaster(datasets::Nile, horizon = 3)
  expect_refit(refit(fit, datasets::Nile), fit, 92)
  withr::local_seed(1)
  dates <- seq(as.Date("1990-01-01"), by = "month", length.out = 96)
  field <- as_field(array(stats::rnorm(96 * 4), c(96, 2, 2)), time = dates, lat = 1:2, lon = 1:2)
  labels <- data.frame(when = dates, y = stats::rnorm(96))
  fit <- quietly(fit_field_model(field, labels, y > 0, when, leads = 1))
  expect_refit(quietly(refit(fit, field, labels)), fit, 95)
  images <- array(stats::runif(20 * 64), c(20, 1, 8, 8))
  kinds <- rep(c("x", "y"), 10)
  fit <- fit_image_classifier(images, kinds, model = "linear", training = train_options(epochs = 1))
  expect_refit(refit(fit, images), fit, 20)
})
