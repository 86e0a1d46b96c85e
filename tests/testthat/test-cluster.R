address <- cluster_address()
client <- reticulate::import("distributed")$Client(address, set_as_default = FALSE)
withr::defer(client$close())

expect_on_cluster <- function(code) {
  stream <- reticulate::import("distributed")$get_task_stream(client)
  with(stream, force(code))
  testthat::expect_gt(length(stream$data), 0)
  code
}

test_that("features are the same from an address and from a client", {
  local <- rain_features()
  expect_identical(expect_on_cluster(rain_features(cluster = address)), local)
  expect_identical(rain_features(cluster = client), local)
  own <- list(top = max)
  expect_identical(rain_features(features = own, cluster = address), rain_features(features = own))
  expect_error(rain_features(cluster = 2), "scheduler's address", class = "climatorch_error")
})

test_that("a backtest and a comparison are the same", {
  weather <- make_weather()
  fit <- quietly(weather_fit(weather))
  tested <- function(...) tidy(quietly(backtest(fit, weather, folds = 2, ...)), "by_fold")
  expect_equal(expect_on_cluster(tested(cluster = address)), tested(), tolerance = 1e-5)
  features <- rain_features()
  compared <- function(...) {
    withr::local_seed(1)
    short <- train_options(epochs = 3)
    quietly(compare_models(features, training = short, models = c("linear", "mlp"), folds = 2, ...))
  }
  expect_equal(expect_on_cluster(compared(cluster = client))$estimate, compared()$estimate)
})

test_that("a lazy field streams its features, resumes, and trains a model", {
  withr::local_seed(1)
  dates <- seq(as.Date("2000-01-01"), by = "month", length.out = 60)
  field <- as_field(array(stats::rnorm(720), c(60, 3, 4)), lat = 1:3, lon = 1:4, time = dates)
  withr::local_dir(withr::local_tempdir())
  write_field(field, "field.nc")
  lazy <- read_field("field.nc", lazy = TRUE)
  withr::local_dir(withr::local_tempdir())
  expect_output(print(lazy), "read when needed")
  expect_identical(dim(lazy), dim(field))
  expect_identical(as.array(lazy), as.array(field))

  stream <- function(...) quietly(stream_features(lazy, "features", "catch22", chunk_size = 4, ...))
  expect_equal(expect_on_cluster(stream(cluster = address))$n_series, c(4, 4, 4))
  unlink(file.path("features", "part-000001.parquet"))
  expect_identical(stream()$resumed, c(TRUE, FALSE, TRUE))
  expect_error(
    stream_features(lazy, "own", features = list(top = max), cluster = address),
    "function written in R"
  )

  withr::local_envvar(CLIMATORCH_MEMORY_MB = "0")
  labels <- tibble::tibble(date = dates, index = as.array(field)[, 1, 1])
  fitted <- function(x) {
    withr::local_seed(1)
    short <- train_options(epochs = 2, batch_size = 8)
    augment(quietly(fit_field_model(x, labels, leads = 1, model = "linear", training = short)))
  }
  expect_equal(fitted(lazy), fitted(field), tolerance = 1e-4)
})
