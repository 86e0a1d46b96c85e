# The R half of paths.py. path_jobs.py has the same jobs under the same names.

seconds_of_repeats <- 0.15
most_repeats <- 5

measure <- function(size, name, job) {
  now <- function() as.double(Sys.time())
  start <- now()
  cpu <- sum(proc.time()[1:2])
  seconds <- NULL
  repeat {
    before <- now()
    result <- job()
    seconds <- c(seconds, now() - before)
    if (size == "start" || length(seconds) == most_repeats || sum(seconds) > seconds_of_repeats) {
      break
    }
  }
  figures <- c(start, now(), median(seconds), (sum(proc.time()[1:2]) - cpu) / length(seconds))
  writeLines(paste(c(size, name, sprintf("%.4f", figures)), collapse = "\t"))
  invisible(result)
}

measure("start", "import", \() library(climatorch))
stopifnot(!isNamespaceLoaded("reticulate") || !reticulate::py_available())

drawn <- function(plot) {
  grDevices::png(tempfile(), 640, 480)
  print(plot)
  grDevices::dev.off()
}

read_weather <- function(folder) {
  weather <- read.csv(file.path(folder, "weather.csv"))
  weather$time <- as.POSIXct(weather$time, tz = "UTC")
  weather
}

# nolint start: object_usage_linter. The package is attached above, under the clock.
series_jobs <- function(folder, timed) {
  rain <- read.csv(file.path(folder, "rain.csv"), colClasses = c(month = "Date"))
  one <- rain[rain$station == 0, ]
  on_rain <- function(f, ...) f(rain, "rain", "station", "month", "kind", ...)
  features <- timed("extract_features", \() on_rain(extract_features))
  timed("plot features", \() drawn(autoplot(features)))
  timed("widen_features", \() widen_features(features))
  timed("stream_features", function() {
    source <- file.path(folder, "rain.parquet")
    stream_features(
      source,
      tempfile(),
      "catch22",
      value = "rain",
      key = "station",
      index = "month",
      n_jobs = 1
    )
  })
  fit <- timed("fit and score a classifier", \() on_rain(fit_classifier))
  timed("classify all series", \() predict(fit, rain))
  timed("classify one series", \() predict(fit, one))
  timed("compare", \() on_rain(compare_models, models = c("linear", "auto"), folds = 2))
  timed("refit", \() refit(fit, rain))
  heights <- timed("fit and score a regressor", function() {
    fit_regressor(rain, "rain", "station", "month", "height")
  })
  timed("predict numbers", \() predict(heights, rain, type = "pred_int"))
  timed("write_report", \() write_report(fit, tempfile(fileext = ".html")))
  timed("glance, tidy and augment", \() list(glance(fit), tidy(fit), augment(fit)))
  timed("plot a classifier", \() drawn(autoplot(fit, "confusion")))
}

forecast_jobs <- function(folder, timed) {
  weather <- read_weather(folder)
  one <- weather[weather$station == "a", ]
  saved <- file.path(folder, "r.model")
  fit <- timed("fit and score a forecaster", function() {
    fit_forecaster(weather, "temp", "time", "station", horizon = 6)
  })
  forecasts <- timed("forecast one series", \() forecast(fit, one))
  timed("sample_paths", \() sample_paths(fit, weather))
  timed("hindcast", \() hindcast(fit, weather))
  timed("backtest", \() backtest(fit, weather, folds = 2))
  importance <- timed("input_importance", \() input_importance(fit, weather, repeats = 1))
  timed("save", \() write_fit(fit, saved))
  timed("load", \() read_fit(saved))
  timed("continue_training", \() continue_training(fit, weather))
  timed("plot a forecast", \() drawn(autoplot(forecasts, one)))
  timed("plot importance", \() drawn(autoplot(importance)))
}

simulation_jobs <- function(folder, timed) {
  weather <- read_weather(folder)
  fit <- timed("fit and score a simulator", \() fit_simulator(weather, "flow", "time", "station"))
  timed("simulate", \() predict(fit, weather))
  timed("fill a record", \() fill_record(fit, weather))
}

table_jobs <- function(folder, timed) {
  weather <- read_weather(folder)
  timed("add_calendar", \() add_calendar(weather, "time"))
  timed("add_lags", \() add_lags(weather, "temp", 1:2, "time", "station"))
  timed("add_wind_vector", \() add_wind_vector(weather, "speed", "direction"))
  timed("scale_columns", \() scale_columns(weather, "temp"))
  timed("resample_series", \() resample_series(weather, "1 day", "time", "station", "temp"))
  timed("find_periods", \() find_periods(weather, "temp", "time", "station"))
  timed("spatial_blocks", \() spatial_blocks(weather$direction, weather$speed))
  timed("read_bom", \() read_bom(file.path(folder, "bom.csv")))
  timed("list_features", \() list_features("catch22"))
  timed("check_setup", \() utils::capture.output(check_setup()))
}

field_jobs <- function(folder, timed) {
  sst <- timed("read_field", \() read_field(file.path(folder, "sst.nc")))
  timed("as_field", \() as_field(sst$values, sst$coords$lat, sst$coords$lon, sst$coords$time))
  timed("write_field", \() write_field(sst, file.path(folder, "r.nc")))
  timed("crop_field", \() crop_field(sst, lat = c(-5, 5)))
  timed("anomalies", \() anomalies(sst))
  timed("field_panel", \() field_panel(sst))
  index <- timed("box_mean", \() box_mean(sst, "nino3.4"))
  timed("enso_phase", \() enso_phase(index[[2]]))
  fit <- timed("fit and score a field model", \() fit_field_model(sst, index, leads = 1))
  timed("predict from a field", \() predict(fit, sst))
  timed("plot a field", \() drawn(autoplot(sst)))
  timed("regrid", \() regrid(sst, crop_field(sst, lat = c(-5, 5))))
  places <- timed("fit a field to a field", \() fit_field_model(sst, sst, leads = 1, test = 0))
  timed("predict_field", \() predict_field(places, sst))
  timed("sample weather", \() sample_weather(places, sst))
  points <- read.csv(file.path(folder, "points.csv"))
  series <- timed("sample_field", \() sample_field(sst, points))
  pixels <- fit_classifier(series, "sst", "sample", "time", "east", test = 0)
  timed("predict_map", \() predict_map(pixels, sst, file.path(folder, "r.tif")))
}

image_jobs <- function(folder, timed) {
  images <- file.path(folder, "images")
  fit <- timed("fit and score an image model", \() fit_image_classifier(images))
  timed("classify images", \() predict(fit, images))
  timed("plot_images", \() drawn(plot_images(fit, images)))
}
# nolint end

first_calls <- function(name, job) {
  is_reported <- name %in% c("extract_features", "fit and score a classifier")
  if (is_reported) measure("start", paste("first call:", name), job) else job()
}

run_round <- function(folder, timed) {
  all_jobs <- list(series_jobs, forecast_jobs, simulation_jobs, table_jobs, field_jobs, image_jobs)
  for (jobs in all_jobs) {
    suppressWarnings(suppressMessages(jobs(folder, timed)), classes = "climatorch_warning")
  }
}

set.seed(1)
folders <- commandArgs(trailingOnly = TRUE)
# A first round pays for the imports, so that the others time warm calls.
run_round(folders[1], first_calls)
for (folder in folders) {
  run_round(folder, \(name, job) measure(basename(folder), name, job))
}
