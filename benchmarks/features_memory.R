# 2,200 x 14,610 points as a long R data frame: the peak memory of R and its workers together, and
# the share of the time that goes to reshaping and crossing to Python.

extract <- function(ready_file) {
  common <- new.env()
  sys.source("benchmarks/common.R", common)
  panel <- common$rain_panel(2200, 14610)
  gc()
  file.create(ready_file)
  run <- function(...) {
    common$seconds(suppressMessages(
      climatorch::extract_features(panel, "rain", "id", "date", "group", z_score = TRUE, ...)
    ))
  }
  total_s <- run()
  gc()
  # A function that does nothing leaves only the reshaping, the crossing and the z-scores.
  reshaping_s <- run(sets = NULL, features = list(first = function(x) x[1]))
  data.frame(input_mb = as.numeric(utils::object.size(panel)) / 1e6, total_s, reshaping_s)
}

resident_mb <- function(process) {
  family <- c(list(process), ps::ps_children(process, recursive = TRUE))
  sum(vapply(family, function(one) ps::ps_memory_info(one)[["rss"]], 0)) / 1e6
}

ready_file <- tempfile()
child <- callr::r_bg(extract, list(ready_file))
peak_mb <- 0
while (child$is_alive()) {
  if (file.exists(ready_file)) {
    peak_mb <- max(peak_mb, tryCatch(resident_mb(child$as_ps_handle()), error = function(e) 0))
  }
  Sys.sleep(0.05)
}
result <- child$get_result()
print(
  transform(
    result,
    peak_mb = peak_mb,
    times_input = peak_mb / input_mb,
    share = reshaping_s / total_s
  ),
  digits = 3,
  row.names = FALSE
)
