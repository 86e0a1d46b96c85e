test_that("features have theft's long shape, and widen to a row for each series", {
  features <- rain_features(sets = c("catch22", "kats", "tsfel"), z_score = TRUE)
  expect_s3_class(features, c("feature_calculations", "data.frame"), exact = TRUE)
  expect_named(features, c("id", "group", "feature_set", "names", "values"))
  expect_equal(unique(features$feature_set), c("catch22", "Kats", "TSFEL"))
  wide <- widen_features(features)
  expect_named(wide, c("id", "group", list_features(c("catch22", "kats", "tsfel"))$column))
  expect_equal(wide$group, rep_len(c("fast", "middle", "slow"), 36))
  expect_equal(wide$`tsfel_Absolute energy`, rep(35, 36))
})

test_that("every layout of the same series gives the same features", {
  rain <- make_rain()
  expected <- rain_features(rain, sets = "kats")$values
  values_of <- function(...) quietly(extract_features(..., sets = "kats"))$values
  monthly <- dplyr::mutate(rain[1:4], month = tsibble::yearmonth(month))
  panel <- tsibble::as_tsibble(monthly, key = c(station, kind), index = month)
  by_row <- matrix(rain$rain, 36, byrow = TRUE)
  expect_identical(values_of(panel), expected)
  expect_identical(
    quietly(extract_features(panel, sets = "catch22"))$group[1:2],
    c("fast", "middle")
  )
  expect_identical(values_of(by_row, period = 12), expected)
  expect_identical(values_of(asplit(by_row, 1), period = 12), expected)
  expect_identical(values_of(ts(t(by_row), start = 2000, frequency = 12)), expected)
  shuffled <- rain[withr::with_seed(1, sample(nrow(rain))), 5:1]
  for (table in list(shuffled, dplyr::group_by(rain, state), data.table::as.data.table(rain))) {
    expect_identical(rain_features(table, sets = "kats")$values, expected)
  }
})

test_that("an integer NA is a gap, reported once and kept", {
  notes <- capture_messages(
    features <- extract_features(
      list(a = c(1L, NA, 3L, 4L)),
      sets = NULL,
      features = list(total = sum)
    )
  )
  expect_equal(features$values, 10)
  expect_length(notes, 1)
  expect_equal(attr(features, "notes")$where, "a")
})

test_that("R functions run in R beside workers, which leave nothing behind", {
  result <- callr::r(
    function(rain) {
      run <- function(n_jobs) {
        climatorch::extract_features(
          rain,
          "rain",
          "station",
          "month",
          sets = "catch22",
          features = list(pid = function(x) Sys.getpid()),
          n_jobs = n_jobs
        ) |>
          suppressMessages()
      }
      children <- function() reticulate::import("multiprocessing")$active_children()
      list(parallel = run(2), serial = run(1), pid = Sys.getpid(), n_children = length(children()))
    },
    list(make_rain()),
    stderr = log <- withr::local_tempfile()
  )
  expect_identical(result$parallel, result$serial)
  expect_equal(unique(result$parallel$values[result$parallel$feature_set == "User"]), result$pid)
  expect_equal(result$n_children, 0)
  expect_equal(readLines(log), character())
})

test_that("several variables, and columns that are kept, have their own names", {
  rain <- dplyr::mutate(make_rain(), `max. wv (m/s)` = 2 * rain, values = state)
  features <- extract_features(
    rain,
    c(rain, `max. wv (m/s)`),
    station,
    month,
    sets = NULL,
    features = list(top = max),
    keep = c(state, values)
  )
  wide <- widen_features(features)
  expect_named(wide, c("id", "state", "values.1", "user_rain_top", "user_max. wv (m/s)_top"))
  expect_equal(wide[[5]], 2 * wide[[4]])
  expect_equal(wide$state, rep(0:5, each = 6))
})

test_that("tsfresh is called on the series in time order", {
  wide <- widen_features(quietly(extract_features(list(c(9, 1:30, 0)), sets = "tsfresh")))
  expect_equal(wide$tsfresh_mean_change, -9 / 31)
})

test_that("bad input names its cause, without a Python traceback", {
  rain <- make_rain()
  expect_snapshot(error = TRUE, {
    extract_features(rain, rainfall, station, month)
    extract_features(rain, key = station, index = month)
    extract_features(rain, rain, station)
    extract_features(rain, rain, index = month)
    extract_features(dplyr::mutate(rain, rain = "{T}"), rain, station, month)
    extract_features(rain, rain, station, month, sets = "catch23")
    extract_features(
      rain,
      rain,
      station,
      month,
      sets = NULL,
      features = list(bad = \(x) stop("no"))
    )
    extract_features("rain.csv")
    widen_features(rain)
  })
})
