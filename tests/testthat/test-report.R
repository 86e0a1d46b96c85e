skip_if_not_installed("rmarkdown")
skip_if_not(rmarkdown::pandoc_available("2.0"))

report_of <- function(fit, ...) {
  path <- file.path(withr::local_tempdir(), "new folder", "report.html")
  suppressMessages(write_report(fit, path, ...))
  testthat::expect_equal(list.files(dirname(path)), "report.html")
  paste(readLines(path, encoding = "UTF-8"), collapse = "\n")
}

n_plots <- function(page) {
  sum(gregexpr("src=\"data:image/png", page, fixed = TRUE)[[1]] > 0)
}

test_that("a classifier's report stands alone, and keeps the user's text as text", {
  rain <- make_rain()
  rain$kind[rain$kind == "fast"] <- "<script>{x} *a* `r 1`"
  rain$rain[5] <- NA
  fit <- series_fit(rain, group = state)
  page <- report_of(fit, rain, title = "<b>Rain</b> & $snow$")
  expect_match(page, "&lt;script&gt;{x} *a* `r 1`", fixed = TRUE)
  expect_match(page, "&lt;b&gt;Rain&lt;/b&gt; &amp; $snow$", fixed = TRUE)
  expect_no_match(page, "<script>\\{x|(src|href)=\"(?!data:)", perl = TRUE)
  for (fact in c(
    "logistic",
    "1 whole group",
    glance(fit)$seed,
    "torch",
    "interpolated"
  )) {
    expect_match(page, as.character(fact), fixed = TRUE)
  }
  expect_gt(n_plots(page), 4)
})

test_that("the template knits from a model file", {
  withr::local_dir(withr::local_tempdir())
  write_fit(quick_fit(rain_features(), test = 0), "fit.model")
  rmarkdown::draft("mine.Rmd", "report", "climatorch", edit = FALSE)
  page <- rmarkdown::render("mine.Rmd", envir = new.env(), quiet = TRUE)
  expect_true(any(grepl("24 features", readLines(page), fixed = TRUE)))
})

test_that("a forecaster and a field model report their test periods and baselines", {
  fit <- weather_fit()
  expect_match(report_of(fit), "Test period.*2021-03-22.*seasonal naive")
  months <- seq(as.Date("1980-01-01"), by = "month", length.out = 120)
  wave <- withr::with_seed(1, sin(outer(1:120 / 3, 1:6, "+")) + stats::rnorm(720, sd = 0.1))
  field <- as_field(array(wave, c(120, 2, 3)), lat = 1:2, lon = 1:3, time = months)
  labels <- data.frame(date = months, index = wave[, 1])
  fit <- quietly(fit_field_model(field, labels, index, leads = 1:2, window = 1))
  expect_match(report_of(fit), "2 latitudes by 3 longitudes.*to 1989-12-01.*persistence")
})

test_that("a fit without a test part says so, also from inside a knitted document", {
  images <- withr::with_seed(1, array(stats::runif(8 * 2 * 8 * 6), c(8, 2, 8, 6)))
  training <- train_options(epochs = 2)
  fit <- fit_image_classifier(images, rep(1:2, 4), test = 0, model = "linear", training = training)
  knitr::knit(text = c("```{r report-setup}", "page <- report_of(fit)", "```"), quiet = TRUE)
  expect_match(page, "2 bands of 8 by 6 pixels.*Nothing was held out.*Not computed")
  expect_equal(n_plots(page), 1)
  expect_error(write_report(fit, tempdir()), "cannot be written")
  expect_error(write_report(fit, "report.html", importance = 1), "climatorch importance")
})
