# The rainfall-features recipe from R: features, three MLPs, and accuracy pooled over fixed folds.
# Pass --theft to have real theft compute the features from a tsibble.
library(climatorch)
source("benchmarks/common.R")

rain <- read_divisions() |>
  dplyr::mutate(month = tsibble::yearmonth(month)) |>
  dplyr::select(division, region, month, rain_mm) |>
  tsibble::as_tsibble(key = c(division, region), index = month)
folds <- utils::read.csv(shared_data("rainfall", "us_division_folds.csv"))
engine <- if ("--theft" %in% commandArgs()) "theft" else "python"

elapsed <- seconds(features <- extract_features(rain, z_score = TRUE, engine = engine))
cat("Features by", engine, "in", round(elapsed, 1), "s\n")

variants <- list(
  `64-32, Adam` = list(hidden_units = c(64, 32), optimizer = "adam"),
  `64-32, SGD` = list(hidden_units = c(64, 32), optimizer = "sgd"),
  `64, SGD` = list(hidden_units = 64, optimizer = "sgd")
)

held_out_predictions <- function(features, variant, fold) {
  fit_fold <- function(ids) {
    fit <- fit_classifier(
      features,
      test = ids,
      model = net_mlp(hidden_units = variant$hidden_units),
      training = train_options(variant$optimizer, learn_rate = 0.01, batch_size = 32, epochs = 100)
    )
    augment(fit)
  }
  suppressMessages(dplyr::bind_rows(lapply(split(folds$division, fold), fit_fold)))
}

set.seed(1)
tables <- list(
  `catch22, TSFEL` = features[features$feature_set != "Kats", ],
  `all three` = features
)
splits <- grep("fold", names(folds), value = TRUE)
results <- expand.grid(variant = names(variants), sets = names(tables), stringsAsFactors = FALSE)
for (split in splits) {
  results[[split]] <- mapply(
    function(variant, sets) {
      predictions <- held_out_predictions(tables[[sets]], variants[[variant]], folds[[split]])
      mean(predictions$.pred_class == predictions$group)
    },
    results$variant,
    results$sets
  )
}
print(results, digits = 3, row.names = FALSE)
