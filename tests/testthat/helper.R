# 36 monthly series, whose class is the length of their cycle.
make_rain <- function(n = 36, n_months = 36) {
  withr::local_seed(1)
  stations <- tibble::tibble(
    station = sprintf("s%02d", seq_len(n)),
    cycle = rep_len(c(3, 6, 12), n),
    kind = rep_len(c("fast", "middle", "slow"), n),
    state = (seq_len(n) - 1) %/% 6
  )
  rain <- tidyr::expand_grid(stations, step = seq_len(n_months))
  rain$month <- seq(as.Date("2000-01-01"), by = "month", length.out = n_months)[rain$step]
  rain$rain <- 5 + sin(2 * pi * rain$step / rain$cycle) + stats::rnorm(nrow(rain), sd = 0.2)
  rain[c("station", "month", "rain", "kind", "state")]
}

quietly <- function(code) {
  suppressMessages(code, classes = "climatorch_note")
}

rain_features <- function(data = make_rain(), sets = "catch24", ...) {
  quietly(extract_features(data, "rain", "station", "month", "kind", sets = sets, ...))
}

quick_fit <- function(data, ..., model = net_mlp(16), epochs = 30, seed = 1) {
  withr::local_seed(seed)
  training <- train_options(epochs = epochs, learn_rate = 0.02)
  quietly(fit_classifier(data, ..., model = model, training = training))
}

series_fit <- function(data = make_rain(), ..., label = "kind") {
  quick_fit(data, "rain", "station", "month", {{ label }}, sets = "catch24", ...)
}

shared_file <- function(...) {
  path <- file.path(Sys.getenv("CLIMATORCH_SHARED", "../../../shared"), ...)
  testthat::skip_if_not(file.exists(path), "the reference data is absent: set CLIMATORCH_SHARED")
  path
}

run_python <- function(...) {
  # A file, because Windows cannot pass several lines as one argument.
  script <- withr::local_tempfile(lines = c(...), fileext = ".py")
  output <- system2(reticulate::py_exe(), c("-W", "ignore", shQuote(script)))
  testthat::expect_equal(output, 0)
}

# Two hourly series across a clock change.
make_weather <- function(n_hours = 300) {
  withr::local_seed(1)
  start <- as.POSIXct("2021-03-10", tz = "America/New_York")
  tibble::tibble(
    station = factor(rep(c("north", "east"), each = n_hours), c("north", "unused", "east")),
    time = rep(start + 3600 * (seq_len(n_hours) - 1), 2),
    temp = 5 + 3 * sin(2 * pi * seq_len(2 * n_hours) / 24) + stats::rnorm(2 * n_hours, sd = 0.3),
    pressure = stats::runif(2 * n_hours)
  )
}

quick_forecaster <- function(data, ..., window = 12) {
  withr::local_seed(1)
  training <- train_options(epochs = 10, learn_rate = 0.02, batch_size = 64)
  fit_forecaster(data, ..., window = window, horizon = 3, model = "linear", training = training)
}

weather_fit <- function(data = make_weather(), ...) {
  quick_forecaster(data, "temp", "time", "station", ...)
}

next_times <- function(time, temp = 12 + sin(seq_along(time)), ...) {
  data <- tibble::tibble(time, temp)
  quietly(forecast(quick_forecaster(data, temp, time, test = 0, ...), data))
}

# One scheduler and two workers on loopback, for all the tests.
cluster_address <- local({
  address <- NULL
  function() address <<- address %||% start_cluster(testthat::teardown_env())
})

start_cluster <- function(env) {
  script <- testthat::test_path("..", "python", "cluster_helpers.py")
  testthat::skip_if_not(file.exists(script), "the Python tests are absent")
  process <- callr::process$new(
    reticulate::py_config()$python,
    script,
    stdin = "|",
    stdout = "|",
    env = c("current", PYTHONPATH = python_file()),
    cleanup_tree = TRUE
  )
  withr::defer(
    {
      close(process$get_input_connection())
      process$wait(10000)
      process$kill_tree()
    },
    env
  )
  address <- character()
  while (!length(address) && process$is_alive()) {
    process$poll_io(1000)
    address <- process$read_output_lines(1)
  }
  address
}

# The hub's client overflows on a timeout of over 24 days, which some set to mean "never".
if (as.double(Sys.getenv("HF_HUB_ETAG_TIMEOUT", "0")) > 86400) {
  Sys.setenv(HF_HUB_ETAG_TIMEOUT = "86400")
}
