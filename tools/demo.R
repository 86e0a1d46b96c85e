# The main job on the bundled data: `make demo`. An argument names another file for the report.
library(climatorch)

rain <- dplyr::mutate(colorado_rain, block = spatial_blocks(lon, lat, size_km = 100))
engine <- if (rlang::is_installed("theft")) "theft" else "python"
features <- extract_features(rain, rain_mm, station, month, terrain, keep = block, engine = engine)
wide <- widen_features(features)

scored <- function(...) {
  set.seed(1)
  training <- train_options(epochs = 30, device = "auto")
  fit_classifier(..., group = "block", folds = 3, training = training)
}
fits <- list(
  mlp = scored(wide, key = id, label = group, model = "mlp"),
  cnn = scored(rain, rain_mm, station, month, terrain, model = "cnn"),
  rnn = scored(rain, rain_mm, station, month, terrain, model = "rnn")
)
scores <- dplyr::bind_rows(lapply(fits, glance), .id = "net")
print(scores[c("net", "accuracy", "accuracy_low", "accuracy_high", "best_baseline", "device")])
print(augment(fits$mlp))

path <- c(commandArgs(trailingOnly = TRUE), file.path("output", "report.html"))[1]
write_report(fits$mlp, path, wide, title = "Terrain from monthly precipitation in Colorado")
cat("The report is in", path, "\n")
