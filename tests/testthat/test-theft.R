test_that("a real theft result is classified as it is, and never mixed with new catch22", {
  theft_result <- readRDS(shared_file("reference", "theft_features.rds"))
  fit <- quick_fit(theft_result)
  expect_gt(glance(fit)$accuracy, 0.85)
  expect_equal(nrow(quietly(predict(fit, theft_result))), 110)
  expect_error(predict(fit, rain_features(sets = "catch22")), "catch22 0.x.*catch22 1.x")
})

test_that("Kats and TSFEL equal theft's values on real rain", {
  theft_result <- readRDS(shared_file("reference", "theft_features.rds"))
  rain <- utils::read.csv(shared_file("data", "rainfall", "us_divisions.csv.gz"))
  rain <- rain[rain$division %in% theft_result$id & rain$month < "1939", ]
  ours <- quietly(extract_features(rain, rain_mm, division, month, z_score = TRUE, period = 7))
  theft_result$names <- sub("^0_", "", theft_result$names)
  both <- merge(ours, theft_result, by = c("id", "feature_set", "names"))
  # Two entropies jump where a z-scored series happens to sum to exactly 0, which rounding decides.
  both <- both[
    both$feature_set != "catch22" & !grepl("^holt|(Wavelet|Spectral) entropy", both$names),
  ]
  expect_equal(length(unique(both$names)), 40 + 156 - 4)
  expect_identical(is.na(both$values.x), is.na(both$values.y))
  differs <- abs(both$values.x - both$values.y) > 1e-6 * abs(both$values.y) + 1e-9
  expect_equal(unique(both$names[which(differs)]), character())
})

test_that("without theft, the error says how to get it", {
  skip_if(nzchar(system.file(package = "theft")), "theft is installed")
  expect_error(rain_features(sets = "feasts"), "install.packages", class = "climatorch_setup_error")
  expect_error(rain_features(engine = "theft"), "need the R package theft")
})

test_that("theft's engine and own sets give theft's values", {
  skip_if_not_installed("theft")
  rain <- dplyr::mutate(make_rain(4, 72)[1:4], month = tsibble::yearmonth(month))
  panel <- tsibble::as_tsibble(rain, key = c(station, kind), index = month)
  sets <- c("catch22", "tsfel", "feasts", "quantiles", "moments")
  theirs <- suppressMessages(theft::calculate_features(panel, sets, warn = FALSE))
  theirs$names <- sub("^0_", "", theirs$names)
  ours <- quietly(extract_features(panel, sets = c(sets, "kats"), engine = "theft"))
  both <- merge(ours, theirs, by = c("id", "group", "feature_set", "names"))
  expect_equal(nrow(both), nrow(theirs))
  expect_equal(both$values.x, both$values.y)
  expect_equal(sum(ours$feature_set == "Kats"), 4 * 40)
})

test_that("a fit on theft's engine predicts from raw series, and R's random state is kept", {
  skip_if_not_installed("theft")
  fit <- series_fit(engine = "theft")
  expect_gt(
    mean(quietly(predict(fit, make_rain()))$.pred_class == c("fast", "middle", "slow")),
    0.9
  )
  withr::local_seed(1)
  before <- .Random.seed
  rain_features(make_rain(2), sets = "tsfeatures")
  expect_identical(.Random.seed, before)
})

test_that("theftdlc plots and classifies our result", {
  skip_if_not_installed("theftdlc")
  features <- rain_features(sets = c("catch22", "kats"))
  loadNamespace("theftdlc")
  for (type in c("matrix", "quality")) {
    drawn <- suppressMessages(suppressWarnings(plot(features, type = type)))
    expect_gt(nrow(ggplot2::layer_data(drawn)), 0)
  }
  result <- suppressMessages(suppressWarnings(theftdlc::classify(features, n_resamples = 2)))
  expect_gt(mean(result$ClassificationResults$accuracy), 0.7)
})
