months <- seq(as.Date("1980-01-01"), by = "month", length.out = 240)
wave <- function(shift = 0) sin(seq_along(months) * 0.37 + shift)
ocean <- withr::with_seed(1, {
  values <- vapply(1:30, \(cell) 25 + wave(cell / 9) + rnorm(240, sd = 0.1), numeric(240))
  as_field(array(values, c(240, 5, 6)), time = months, lat = 38:42, lon = -10:-5, name = "sst")
})
stations <- withr::with_seed(2, {
  places <- tibble::tibble(station = factor(c("x", "y", "z")), lat = 39:41, lon = c(-8, -6, -7))
  dplyr::mutate(
    tidyr::expand_grid(places, month = months),
    rain = pmax(0, 30 * wave(lat[1]) + rnorm(240, 5, 5)),
    other = 1,
    .by = station
  )
})
gauged <- fit_field_model(ocean, stations, rain, month, key = station, leads = 1:2, window = 1)
mapped <- fit_field_model(ocean, ocean, leads = 1, span = 3, window = 1)

test_that("stations get intervals, chances and samples", {
  found <- predict(gauged, ocean, terciles = TRUE, level = 0.5)
  expect_setequal(found$place, c("x", "y", "z"))
  expect_gte(min(found$.pred_lower), 0)
  expect_equal(found$.pred_below + found$.pred_normal + found$.pred_above, rep(1, 3 * 480))
  expect_gt(cor(found$.pred, found$.pred_wet), 0.6)
  expect_gt(min(dplyr::filter(tidy(gauged, "by_place"), model == "model")$correlation), 0.8)
  drawn <- replicate(2, withr::with_seed(1, sample_weather(gauged, ocean, 2))$value)
  expect_equal(drawn[, 1], drawn[, 2])
  expect_equal(mean(drawn > 0), mean(stations$rain > 0), tolerance = 0.1)
})

test_that("a wide table gives the same fit as a long one, and can be refitted", {
  columns <- tidyr::pivot_wider(stations, id_cols = month, names_from = station, values_from = rain)
  fit <- fit_field_model(ocean, columns, index = month, leads = 1:2, window = 1)
  expect_equal(augment(fit)$.pred, augment(gauged)$.pred)
  expect_error(autoplot(fit, "skill"), "positions", class = "climatorch_error")
  expect_gt(glance(refit(gauged, ocean, stations))$n_train, glance(gauged)$n_train)
  expect_gt(glance(refit(mapped, ocean, ocean))$n_train, glance(mapped)$n_train)
  expect_gt(max(input_importance(gauged, ocean, repeats = 1)$importance), 0)
})

test_that("a grid comes back as a field, and is written", {
  path <- withr::local_tempfile(fileext = ".nc")
  found <- predict_field(mapped, ocean, terciles = TRUE, path = path)
  expect_equal(dim(as.array(found)), c(240, 6, 5, 6), ignore_attr = TRUE)
  written <- as.array(read_field(path, "prediction"))
  expect_equal(c(written), dplyr::arrange(predict(mapped, ocean), lon, lat)$.pred, tolerance = 1e-6)
  expect_s3_class(skill_field(mapped), "climatorch_field")
  expect_equal(skill_field(gauged, lead = 2)$place, c("x", "y", "z"), ignore_attr = TRUE)
  expect_equal(dim(as.array(field_pattern(gauged))), c(5, 6), ignore_attr = TRUE)
})

test_that("a model run is regridded and read against its own past", {
  run <- as_field(as.array(ocean) + 1, time = months, lat = 38:42 + 0.1, lon = -10:-5, name = "sst")
  run <- regrid(run, ocean)
  found <- predict(gauged, run, reference = run)
  expect_equal(mean(found$.pred), mean(stations$rain), tolerance = 0.05)
  expect_message(predict(gauged, run), "clearly unlike", class = "climatorch_note")
})

test_that("every plot draws, for stations and for grids", {
  for (fit in list(gauged, mapped)) {
    expect_equal(plot_types(fit)[1:2], c("skill", "outlook"))
    for (type in plot_types(fit)) {
      expect_gt(nrow(ggplot2::layer_data(autoplot(fit, type))), 0)
    }
  }
  expect_s3_class(autoplot(predict(mapped, ocean, terciles = TRUE), time = "1990-03"), "ggplot")
})
