months <- seq(as.Date("1980-01-01"), by = "month", length.out = 144)
phase <- withr::with_seed(1, cumsum(stats::rnorm(144, 2 * pi / 17, 0.1)))
labels <- tibble::tibble(date = months, wave = sin(phase))

# A travelling wave with one land cell, in the order of axes that ncdf4 gives.
wave_values <- function() {
  wave <- outer(outer(seq(-2, 2, by = 0.5), rep(1, 5)), phase, \(east, now) 25 + sin(now + east))
  wave[1, 1, ] <- NA
  wave + withr::with_seed(1, stats::rnorm(length(wave), sd = 0.1))
}

sst <- as_field(
  wave_values(),
  lon = seq(160, 240, by = 10),
  lat = seq(-10, 10, by = 5),
  time = months,
  dims = c("lon", "lat", "time"),
  name = "sst",
  units = "degC"
)
phases <- quietly(
  fit_field_model(sst, labels, enso_phase(wave), leads = c(1, 3), test = "1989-01-01")
)

test_that("a field prints, and converts to an array and a tibble and back", {
  expect_output(print(sst), "sst \\(degC\\): raw values\ntime +144  1980-01-01 to 1991-12-01")
  expect_equal(unname(as.array(sst)), aperm(wave_values()), tolerance = 1e-6)
  expect_equal(as_field(as.array(sst), name = "sst", units = "degC"), sst)
  cells <- tibble::as_tibble(sst)
  expect_named(cells, c("time", "lat", "lon", "sst"))
  expect_equal(
    cells$sst[cells$lat == 5 & cells$lon == 170],
    wave_values()[2, 4, ],
    tolerance = 1e-6
  )
  expect_equal(unique(cells$time), months)
})

test_that("a field survives NetCDF and saveRDS(), and is selected on reading", {
  path <- withr::local_tempfile(fileext = ".nc")
  write_field(anomalies(sst, base = c(1980, 1985)), path)
  expect_equal(read_field(path), anomalies(sst, base = c(1980, 1985)))
  box <- read_field(path, "sst", lat = c(0, 5), lon = c(170, -170), time = c("1981-11", "1982"))
  expect_equal(dim(box), c(14, 2, 3))
  saveRDS(box, path)
  expect_equal(box_mean(readRDS(path)), box_mean(box))
  expect_equal(dim(crop_field(sst, time = months[3], lat = c(0, 0))), c(1, 1, 9))
})

test_that("variables, levels, members and curvilinear grids cross to Python and back", {
  values <- array(as.double(1:96), c(2, 2, 2, 2, 2, 3))
  lat <- matrix(c(0, 5, 1, 6, 2, 7), 2)
  field <- as_field(
    values,
    member = c("r1", "r2"),
    time = months[1:2],
    variable = c("u", "v"),
    level = c(850, 500),
    lat = lat,
    lon = matrix(c(0, 0, 5, 5, 10, 10), 2)
  )
  cells <- tibble::as_tibble(crop_field(field, level = 500))
  expect_equal(cells$v[cells$member == "r2" & cells$lat == 6], values[2, , 2, 2, 2, 2])
  expect_named(box_mean(field), c("member", "date", "u_850", "u_500", "v_850", "v_500"))
  box <- stats::na.omit(tibble::as_tibble(crop_field(field, lat = c(0, 5))))
  expect_setequal(box$lat, c(0, 1, 2, 5))
})

test_that("anomalies, box means, phases and panels are tidy", {
  departures <- anomalies(sst)
  cell <- wave_values()[5, 3, ]
  expected <- cell - stats::ave(cell, format(months, "%m"))
  expect_equal(unname(as.array(departures)[, "0", "200"]), expected, tolerance = 1e-4)
  nino <- box_mean(departures, "nino3.4")
  expect_named(nino, c("date", "nino34"))
  expect_equal(nino$date, months)
  expect_equal(
    as.character(enso_phase(c(-1, 0, 2, NA), months = 2)),
    c(NA, "La Nina", "El Nino", NA)
  )
  expect_message(panel <- field_panel(sst), "1 cell left out")
  expect_equal(nrow(panel), 44 * 144)
  boxes <- field_panel(sst, list(west = list(lon = c(160, 180)), east = list(lon = c(220, 240))))
  expect_equal(boxes$sst[boxes$box == "east"], box_mean(sst, lon = c(220, 240))$sst)
})

test_that("phases are scored by lead, beside baselines, on the last dates", {
  held_out <- augment(phases)
  expect_equal(min(held_out$origin), as.Date("1989-01-01"))
  expect_equal(held_out[[4]], enso_phase(labels$wave)[match(held_out$time, months)])
  expect_equal(glance(phases)$accuracy, mean(held_out$.pred_class == held_out[[4]]))
  scores <- tidy(phases, "scores")
  baselines <- c("persistence", "climatology", "climatology with trend", "linear regression")
  expect_setequal(scores$model, c("model", baselines))
  accuracy <- with(scores[scores$metric == "accuracy", ], tapply(estimate, model, mean))
  expect_gt(accuracy[["model"]] - max(accuracy[c("persistence", "climatology")]), 0.15)
  expect_output(print(phases), "lead 3 persistence")
})

test_that("one new month gives a forecast by date and class name", {
  forecast <- quietly(predict(phases, crop_field(sst, time = "1991-12")))
  expect_named(
    forecast,
    c("origin", "lead", "time", ".pred_class", ".pred_La Nina", ".pred_Neutral", ".pred_El Nino")
  )
  expect_equal(forecast$time, as.Date(c("1992-01-01", "1992-03-01")))
  expect_named(quietly(predict(phases, sst, type = "class")), names(forecast)[1:4])
  expect_error(predict(phases, anomalies(sst)), "fitted on raw values")
})

test_that("labels are joined by date from a tsibble or from lead columns", {
  fit <- function(...) quietly(fit_field_model(sst, ..., window = 1))
  plain <- augment(fit(labels[144:1, ], wave, leads = 1))
  monthly <- tsibble::tsibble(month = tsibble::yearmonth(months), wave = labels$wave, index = month)
  from_tsibble <- augment(fit(monthly, wave, leads = 1))
  expect_equal(from_tsibble$.pred, plain$.pred)
  expect_equal(from_tsibble$time, tsibble::yearmonth(plain$time))
  wide <- data.frame(date = format(months), lead_1 = dplyr::lead(as.integer(labels$wave > 0)))
  expect_message(fit_field_model(sst, wide, window = 1), "mode = \"classification\"")
  expect_equal(levels(augment(fit(wide, mode = "classification"))$.pred_class), c("0", "1"))
})

test_that("set.seed() governs a network, which predicts alike once saved and in Python", {
  fit <- function() {
    withr::local_seed(1)
    training <- train_options(epochs = 2)
    fit_field_model(sst, labels, wave, model = "cnn", training = training, test = 0)
  }
  net <- fit()
  expected <- predict(net, sst)
  expect_equal(predict(fit(), sst), expected)
  expect_equal(predict(unserialize(serialize(net, NULL)), sst), expected)
  files <- withr::local_tempfile(fileext = c(".model", ".nc"))
  write_fit(net, files[1])
  write_field(sst, files[2])
  expect_equal(predict(read_fit(files[1]), sst), expected)
  ct <- reticulate::import("climatorch", convert = FALSE)
  in_python <- ct$load(files[1])$predict(ct$read_field(files[2]))$prediction$tolist()
  expect_equal(reticulate::py_to_r(in_python), expected$.pred)
  expect_equal(nrow(autoplot(net)$data), 2)
})

test_that("wrong input is explained", {
  expect_error(fit_field_model(as.array(sst), labels, wave), "Expected a field")
  expect_error(fit_field_model(sst, labels["wave"], wave), "`index`")
  expect_error(as_field(wave_values(), lat = 1:5, lon = 1:9), "does not fit the axes")
  expect_error(read_field("absent.nc"), "No file matches")
  expect_error(autoplot(phases, "loss"), "no loss history")
})

test_that("plots draw the numbers of the field and of the fit", {
  map <- ggplot2::layer_data(autoplot(sst, time = "1985-06"))
  expect_equal(c(nrow(map), sum(map$fill == "#BBBBBB"), min(map$xmin)), c(45, 1, 155))
  scores <- tidy(phases, "scores")
  expect_setequal(
    ggplot2::layer_data(autoplot(phases))$y,
    scores$estimate[scores$metric == "accuracy"]
  )
  expect_equal(nrow(ggplot2::layer_data(autoplot(phases, "month"))), 24)
  bars <- ggplot2::layer_data(autoplot(phases, "time", lead = 3))
  expect_equal(sum(bars$ymax - bars$ymin), sum(augment(phases)$lead == 3))
})

test_that("every real file reads, prints and maps", {
  folder <- shared_file("data", "netcdf")
  months <- read_field(file.path(folder, "ersst.v5.*.nc"), "sst")
  expect_equal(box_mean(months)$date, seq(as.Date("2017-11-01"), by = "month", length.out = 4))
  variables <- c(A1B_north_america = "air_temperature", sst30e_netcdf = "sst")
  for (name in names(variables)) {
    field <- quietly(read_field(file.path(folder, paste0(name, ".nc")), variables[[name]]))
    expect_output(print(field), variables[[name]])
    expect_equal(nrow(autoplot(field)$data), prod(utils::tail(dim(field), 2)))
  }
})
