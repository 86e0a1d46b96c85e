# All three feature sets from R, beside theft, each in a new process.
# theft runs where it is installed and THEFT_PYTHON names a Python with Kats and tsfel. It takes a
# quarter of an hour on the daily panel, so it gets a tenth of those series, and its time is scaled;
# pass --full to give it all.

time_ours <- function(n_series, n_points, warm) {
  common <- new.env()
  sys.source("benchmarks/common.R", common)
  run <- function(panel) {
    force(panel)
    common$seconds(suppressMessages(
      climatorch::extract_features(panel, "rain", "id", "date", "group", z_score = TRUE)
    ))
  }
  # As for theft, two series start Python. The workers start in the timed call either way.
  if (warm) {
    run(common$rain_panel(2, 480))
  }
  run(common$rain_panel(n_series, n_points))
}

time_theft <- function(n_series, n_points) {
  common <- new.env()
  sys.source("benchmarks/common.R", common)
  run <- function(panel) {
    panel$date <- match(panel$date, unique(panel$date))
    table <- tsibble::as_tsibble(panel, key = c("id", "group"), index = "date")
    sets <- c("catch22", "kats", "tsfel")
    common$seconds(suppressMessages(theft::calculate_features(
      table,
      sets,
      z_score = TRUE,
      warn = FALSE
    )))
  }
  # theft's start-up does not count.
  run(common$rain_panel(2, 480))
  run(common$rain_panel(n_series, n_points))
}

has_theft <- nzchar(Sys.getenv("THEFT_PYTHON")) && requireNamespace("theft", quietly = TRUE)
jobs <- data.frame(n_series = c(2200, 200), n_points = c(480, 14610), target = c(30, 40))
jobs$theft_series <- if ("--full" %in% commandArgs()) jobs$n_series else c(2200, 20)
for (job in split(jobs, seq_len(nrow(jobs)))) {
  job$cold_s <- callr::r(time_ours, list(job$n_series, job$n_points, warm = FALSE))
  job$ours_s <- callr::r(time_ours, list(job$n_series, job$n_points, warm = TRUE))
  if (has_theft) {
    python <- c(RETICULATE_PYTHON = Sys.getenv("THEFT_PYTHON"))
    measured <- callr::r(time_theft, list(job$theft_series, job$n_points), env = python)
    job$theft_s <- measured * job$n_series / job$theft_series
    job$speed_up <- job$theft_s / job$ours_s
  }
  print(job, digits = 3, row.names = FALSE)
}
