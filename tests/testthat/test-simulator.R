rivers <- withr::with_seed(1, {
  days <- tidyr::expand_grid(
    basin = factor(c("west", "east", "north"), c("west", "east", "north")),
    date = as.Date("2001-01-01") + 0:499
  )
  days$area <- 10 * as.integer(days$basin)
  days$rain <- stats::rexp(1500) * stats::rbinom(1500, 1, 0.4)
  days$flow <- c(stats::filter(days$rain, 0.6, "recursive")) * stats::rlnorm(1500, 0, 0.1)
  days
})

river_fit <- function(data = rivers, ..., model = "linear") {
  withr::local_seed(1)
  fit_simulator(data, "flow", "date", "basin", static = "area", model = model, ...) |>
    suppressMessages()
}

fit <- river_fit()

test_that("a simulation needs no target, and keeps the keys' and times' classes", {
  found <- quietly(predict(fit, rivers[names(rivers) != "flow"]))
  expect_named(found, c("basin", "variable", "time", "prediction", "lower", "upper", "is_warm"))
  joined <- merge(found, rivers, by.x = c("basin", "time"), by.y = c("basin", "date"))
  expect_gt(stats::cor(joined$prediction, joined$flow), 0.95)
  expect_equal(levels(found$basin), levels(rivers$basin))
  expect_s3_class(found$time, "Date")
  both <- quietly(augment(fit, rivers))
  expect_equal(both$actual[both$basin == "east"], rivers$flow[rivers$basin == "east"])
  expect_equal(min(augment(fit)$time), as.Date("2001-01-01") + 400)
  expect_gt(glance(fit)$nse, 0.9)
  expect_output(print(fit), "Trained on .* steps")
})

test_that("a group holds out whole places, and folds test every one", {
  expect_equal(as.character(unique(augment(river_fit(group = basin, test = "east"))$basin)), "east")
  folded <- river_fit(dplyr::mutate(rivers, region = area / 10), group = region, folds = 3)
  expect_equal(nrow(augment(folded)), 1500)
  expect_equal(glance(folded)$inputs, "rain, area")
})

test_that("gaps are filled, flagged and bounded, and nothing else changes", {
  gappy <- rivers[1500:1, ]
  gappy$flow[c(20:24, 900)] <- NA
  filled <- quietly(fill_record(fit, gappy))
  expect_equal(which(filled$flow_filled), c(20:24, 900))
  expect_identical(filled[-c(20:24, 900), names(gappy)], gappy[-c(20:24, 900), ])
  expect_true(all(filled$flow_lower <= filled$flow & filled$flow <= filled$flow_upper))
  expect_error(fill_record(fit, filled), "already has a column")
})

test_that("a simulator is compared, explained, refitted, trained further and saved", {
  withr::local_seed(1)
  lstm <- list(model = "lstm", training = train_options(epochs = 1))
  models <- list(linear = "linear", lstm = lstm)
  comparison <- quietly(compare_models(rivers, flow, date, basin, drivers = rain, models = models))
  expect_s3_class(best_fit(comparison), "climatorch_simulator")
  expect_equal(quietly(input_importance(fit, rivers))$input[1], "rain")
  expect_gt(glance(quietly(refit(fit, rivers)))$n_train, glance(fit)$n_train)
  expect_equal(glance(quietly(backtest(fit, rivers, folds = 2)))$n_folds, 2)
  doubled <- dplyr::mutate(rivers[rivers$basin == "east", ], flow = 2 * flow)
  further <- quietly(continue_training(fit, doubled))
  simulated <- quietly(predict(further, doubled))$prediction
  expect_equal(mean(simulated), mean(doubled$flow), tolerance = 0.05)
  write_fit(fit, path <- withr::local_tempfile())
  expect_equal(quietly(predict(read_fit(path), rivers)), quietly(predict(fit, rivers)))
})

test_that("every plot draws, and so does the report", {
  expect_equal(plot_types(fit), c("hydrograph", "duration", "nse", "scores"))
  for (type in plot_types(fit)) {
    expect_gt(nrow(ggplot2::layer_data(autoplot(fit, type))), 2)
  }
  drawn <- autoplot(quietly(predict(fit, rivers)), rivers)$data
  expect_setequal(drawn$actual, rivers$flow)
  skip_if_not(rmarkdown::pandoc_available("2.0"))
  page <- readLines(quietly(write_report(fit, withr::local_tempfile(fileext = ".html"), rivers)))
  expect_match(page, "Warm-up", all = FALSE)
})
