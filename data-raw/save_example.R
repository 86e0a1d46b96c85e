# Writes one example table for R (data/) and for Python (beside the module).
save_example <- function(table, name) {
  holder <- list2env(stats::setNames(list(table), name))
  save(list = name, envir = holder, file = file.path("data", paste0(name, ".rda")), compress = "xz")
  csv <- file.path("inst", "python", "climatorch", "io", "examples", paste0(name, ".csv.gz"))
  # In UTC, since local times repeat when the clock goes back.
  is_time <- vapply(table, inherits, NA, "POSIXct")
  table[is_time] <- lapply(table[is_time], format, "%Y-%m-%dT%H:%MZ", tz = "UTC")
  utils::write.csv(table, gzfile(csv, compression = 9), row.names = FALSE, na = "")
}
