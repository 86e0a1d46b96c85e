shared_data <- function(...) {
  file.path(Sys.getenv("CLIMATORCH_SHARED", "../shared"), "data", ...)
}

read_divisions <- function() {
  rain <- utils::read.csv(shared_data("rainfall", "us_divisions.csv.gz"))
  rain$month <- as.Date(paste0(substr(rain$month, 1, 7), "-01"))
  rain
}

# Real rain in the two shapes of the feature targets: overlapping stretches of the records.
rain_panel <- function(n_series, n_points) {
  if (n_points <= 1000) {
    rain <- read_divisions()
    records <- split(rain$rain_mm, rain$division)
    times <- seq(as.Date("1960-01-01"), by = "month", length.out = n_points)
  } else {
    records <- list(utils::read.csv(shared_data("rainfall", "fort_collins_daily.csv.gz"))[[2]])
    times <- seq(as.Date("1960-01-01"), by = "day", length.out = n_points)
  }
  starts <- round(seq(0, length(records[[1]]) - n_points, length.out = n_series))
  stretch <- function(i) records[[i %% length(records) + 1]][starts[i] + seq_len(n_points)]
  data.frame(
    id = rep(sprintf("s%04d", seq_len(n_series)), each = n_points),
    group = rep(rep_len(c("a", "b"), n_series), each = n_points),
    date = rep(times, n_series),
    rain = unlist(lapply(seq_len(n_series), stretch))
  )
}

seconds <- function(code) {
  system.time(code, gcFirst = FALSE)[["elapsed"]]
}
