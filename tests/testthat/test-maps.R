scene <- local({
  folder <- withr::local_tempdir(.local_envir = teardown_env())
  withr::local_seed(1)
  # Not symmetric, so that a flipped or turned map is wrong.
  classes <- outer(1:20, 1:30, \(row, column) ifelse(row <= 6, 1, ifelse(column <= 10, 2, 3)))
  months <- seq(as.Date("2020-01-01"), by = "month", length.out = 12)
  ndvi <- vapply(1:12, \(m) c(0.8, 0.5 + 0.3 * sin(m / 2), 0.15)[classes], numeric(600))
  field <- as_field(
    array(ndvi + stats::rnorm(length(ndvi), sd = 0.02), c(20, 30, 12)),
    lat = -10 - 1:20 / 100,
    lon = -55 + 1:30 / 100,
    time = months,
    dims = c("lat", "lon", "time"),
    name = "ndvi"
  )
  names <- c("For\u00eat", "rice & <maize>", "water")
  cells <- expand.grid(lat = -10 - 1:20 / 100, lon = -55 + 1:30 / 100)
  cells$label <- names[classes]
  list(field = field, cells = cells, points = cells[sample(600, 45), ], folder = folder)
})

series <- sample_field(scene$field, scene$points)
fit <- withr::with_seed(1, fit_classifier(series, ndvi, sample, time, label, test = 0))

test_that("points become a map that terra reads, with its classes in their places", {
  skip_if_not_installed("terra")
  map <- predict_map(fit, scene$field, file.path(scene$folder, "map.tif"), reference = scene$cells)
  found <- terra::extract(terra::rast(map$path), scene$cells[c("lon", "lat")], ID = FALSE)
  expect_equal(as.character(found[[1]]), scene$cells$label)
  expect_equal(tidy(map)$pixels, c(180, 140, 280))
  expect_equal(glance(map)$accuracy, 1)
  expect_output(print(map), "Accuracy 1.000 .* from 600 points")
  drawn <- ggplot2::layer_data(autoplot(map))
  expect_equal(unique(drawn$fill[drawn$y > -10.065]), tidy(map)$colour[1])
})

test_that("shapes in another system are sampled, and points outside are counted", {
  skip_if_not_installed("terra")
  shapes <- terra::project(terra::vect(scene$points, crs = "EPSG:4326"), "EPSG:32721")
  expect_equal(sample_field(scene$field, shapes)$ndvi, series$ndvi)
  far <- rbind(scene$points, list(40, 0, "water"))
  expect_message(sample_field(scene$field, far), "1 point .*outside", class = "climatorch_note")
  expect_error(sample_field(scene$field, 1:2), "must be a data frame")
})

test_that("a regressor maps numbers, and a forecaster is refused", {
  series$peak <- stats::ave(series$ndvi, series$sample, FUN = max)
  peaks <- withr::with_seed(1, fit_regressor(series, ndvi, sample, time, peak, test = 0))
  map <- predict_map(peaks, scene$field, path <- file.path(scene$folder, "peaks.nc"))
  expect_equal(mean(map$values[1:6, ]), 0.83, tolerance = 0.03)
  expect_s3_class(autoplot(map), "ggplot")
  expect_error(predict_map(weather_fit(test = 0), scene$field, path), "A map needs a classifier")
})
