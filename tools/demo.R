# The main job on the bundled data: `make demo`. An argument names another file for the report.
library(climatorch)

set.seed(1)
fit <- fit_classifier(
  colorado_rain,
  value = rain_mm,
  key = station,
  index = month,
  label = terrain,
  group = spatial_blocks(lon, lat, size_km = 100)
)
print(fit)

path <- c(commandArgs(trailingOnly = TRUE), file.path("output", "report.html"))[1]
write_report(fit, path, colorado_rain, title = "Terrain from monthly precipitation in Colorado")
cat("The report is in", path, "\n")
