months <- function(n) seq(as.Date("1990-01-01"), by = "month", length.out = n)

small_field <- function(...) {
  withr::local_seed(1)
  as_field(array(stats::rnorm(24 * 20), c(24, 4, 5)), time = months(24), name = "sst", ...)
}

test_that("labels in a named vector are matched by key", {
  rain <- make_rain()
  kinds <- rev(tapply(rain$kind, rain$station, unique))
  fit <- series_fit(rain[c("station", "month", "rain")], label = c(kinds))
  held <- augment(fit)
  expect_equal(as.character(held[[2]]), unname(c(kinds)[held$station]))
})

test_that("codes are gaps, and can be stated", {
  temp <- 12 + sin(1:120)
  expected <- next_times(months(120), replace(temp, 119, NA))$prediction
  expect_equal(next_times(months(120), replace(temp, 119, 999.9))$prediction, expected)
  stated <- next_times(months(120), replace(temp, 119, 0), missing_codes = 0)
  expect_equal(stated$prediction, expected)
  data <- tibble::tibble(time = months(120), temp = replace(temp, 119, 999.9))
  kept <- quietly(quick_forecaster(data, temp, time, test = 0, missing_codes = numeric(0)))
  expect_match(tidy(kept, "notes")$reason, "absurdly far", all = FALSE)
})

test_that("integer dates, composites, dekads and late reports are regular", {
  expect_equal(format(next_times(as.integer(format(months(120), "%Y%m")))$time[1]), "2000-01-01")
  modis <- rep(as.Date(paste0(2001:2005, "-01-01")), each = 23) + 16 * 0:22
  expect_equal(next_times(modis)$time, as.Date("2006-01-01") + 16 * 0:2)
  dekads <- rep(months(48), each = 3) + 10 * 0:2
  expect_equal(next_times(dekads)$time, as.Date("1994-01-01") + 10 * 0:2)
  hours <- as.POSIXct("2020-01-01", tz = "UTC") + 3600 * 0:122
  expect_equal(next_times(hours[1:120] + 60 * c(0, 3, -4, 1, 6))$time, hours[121:123])
})

test_that("a panel in a 360-day calendar is forecast in it", {
  days <- sprintf("2000-%02d-%02d", rep(1:5, each = 30), 1:30)[1:148]
  field <- as_field(array(sin(1:592), c(148, 2, 2)), time = days, lat = 1:2, lon = 1:2)
  panel <- field_panel(field)
  fit <- quietly(quick_forecaster(panel, value, time, cell, test = 0))
  expect_equal(forecast(fit, panel)$time[1:3], c("2000-05-29", "2000-05-30", "2000-06-01"))
})

test_that("factors, logicals, compass points, seasons and an empty row are read", {
  weather <- make_weather()
  weather$sky <- factor(ifelse(weather$pressure > 0.5, "clear", "dull"))
  weather$is_windy <- weather$pressure > 0.8
  weather$temp <- weather$temp + 20 * (weather$sky == "clear")
  fit <- quietly(weather_fit(weather[c(seq_len(600), NA), ], future = sky, past = is_windy))
  expect_lt(glance(fit)$mae, 5)
  wind <- add_wind_vector(data.frame(speed = 2, from = factor(c("W", "S"))), speed, from)
  expect_equal(c(wind$wind_x, wind$wind_y), c(2, 0, 0, 2))
  seasons <- resample_series(data.frame(t = months(23)[12:23], v = 1:12), "season", index = t)
  expect_equal(as.character(seasons$season), c("DJF", "MAM", "JJA", "SON"))
  expect_equal(seasons$v, c(2, 5, 8, 11))
})

test_that("a number as label points to the regressor", {
  expect_error(fit_classifier(data.frame(x = 1:66, y = 1:66 / 7), label = y), "fit_regressor")
})

test_that("a table and a matrix become a field", {
  field <- small_field(lat = 1:4, lon = 11:15)
  table <- tibble::as_tibble(field)
  expect_equal(as.array(as_field(table[rev(seq_len(nrow(table))), ])), as.array(field))
  cells <- table[1:20, ]
  values <- matrix(table$sst, 24, byrow = TRUE)
  wide <- as_field(values, lat = cells$lat, lon = cells$lon, time = months(24))
  expect_equal(as.array(wide), as.array(field))
})

test_that("a projected field keeps its CRS through terra, a file and a fit", {
  skip_if_not_installed("terra")
  raster <- terra::rast(
    array(sin(1:480), c(4, 5, 24)),
    extent = terra::ext(4e5, 6e5, 5e6, 5.2e6),
    crs = "EPSG:32633"
  )
  terra::time(raster) <- months(24)
  field <- as_field(raster)
  expect_equal(field$coords$lon[, 3], rep(15, 4))
  path <- withr::local_tempfile(fileext = ".nc")
  write_field(field, path)
  back <- as_raster(read_field(path))
  expect_true(terra::compareGeom(back, raster))
  expect_equal(unname(terra::values(back)), unname(terra::values(raster)), tolerance = 1e-6)
  expect_equal(terra::time(back), terra::time(raster))
  fit <- quietly(fit_field_model(field, box_mean(field), leads = 1, test = 0))
  expect_equal(quietly(predict(fit, read_field(path))), quietly(predict(fit, field)))
  drawn <- ggplot2::layer_data(autoplot(field))
  expect_equal(mean(range(drawn$x)), 15, tolerance = 0.01)
})

test_that("a stack of rasters equals terra's", {
  skip_if_not_installed("terra")
  paths <- list.files(shared_file("data/landcover/cropland"), "tif$", full.names = TRUE)
  dates <- shared_file("data/landcover/cropland/dates.txt")
  found <- as_raster(quietly(read_field(paths[3], dates = dates)))
  expected <- terra::rast(paths[3])
  expect_true(terra::compareGeom(found, expected))
  expect_equal(unname(terra::values(found)), unname(terra::values(expected)), tolerance = 1e-6)
})

test_that("named bands of an array are matched", {
  withr::local_seed(1)
  images <- array(stats::runif(12 * 3 * 64), c(12, 3, 8, 8), list(NULL, c("a", "b", "c")))
  training <- train_options(epochs = 2)
  labels <- rep(c("x", "y"), 6)
  fit <- fit_image_classifier(images, labels, model = net_cnn(4), training = training, test = 0)
  expect_equal(predict(fit, images[, 3:1, , ], type = "prob"), predict(fit, images, type = "prob"))
})

test_that("a changed R function is noticed when a stream resumes", {
  field <- small_field(lat = 1:4, lon = 11:15)
  folder <- withr::local_tempdir()
  limit <- 0
  run <- function() stream_features(field, folder, NULL, features = list(f = \(x) mean(x > limit)))
  run()
  expect_true(all(run()$resumed))
  limit <- 1
  expect_error(run(), "differs in 'features'")
})

test_that("requirements reach a reticulate that has already started", {
  asked <- NULL
  local_mocked_bindings(
    py_available = function(...) TRUE,
    py_require = function(packages = NULL, ...) {
      asked <<- c(asked, packages)
      list(packages = "numpy")
    },
    .package = "reticulate"
  )
  require_core()
  expect_setequal(asked, grep("^numpy", python_requirements("core"), value = TRUE, invert = TRUE))
})
