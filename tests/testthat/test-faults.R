test_that("an interrupt stops a job, leaves no workers, and leaves R usable", {
  skip_on_os("windows")
  skip_if_not_installed("ps")
  marks <- withr::local_tempdir()
  session <- callr::r_bg(
    function(rain, marks) {
      library(climatorch)
      small <- function(...) fit_classifier(rain, "rain", "station", "month", "kind", ...)
      jobs <- list(
        fit = function() small(model = "gru", training = train_options(epochs = 1e7)),
        features = function() extract_features(matrix(stats::runif(2e7), 4e4), n_jobs = 2)
      )
      small(model = "gru", training = train_options(epochs = 1))
      outcomes <- lapply(names(jobs), function(name) {
        file.create(file.path(marks, name))
        tryCatch(jobs[[name]](), interrupt = function(condition) "interrupted")
      })
      commands <- lapply(ps::ps_children(ps::ps_handle()), function(p) try(ps::ps_cmdline(p)))
      workers <- grep("LokyProcess", unlist(commands), value = TRUE)
      list(
        outcomes,
        workers,
        nrow(glance(small(model = "gru", training = train_options(epochs = 1))))
      )
    },
    list(make_rain(), marks)
  )
  withr::defer(session$kill_tree())
  wait_until <- function(condition) {
    deadline <- Sys.time() + 120
    while (!condition() && session$is_alive() && Sys.time() < deadline) {
      Sys.sleep(0.1)
    }
  }
  wait_until(function() file.exists(file.path(marks, "fit")))
  Sys.sleep(1)
  session$interrupt()
  wait_until(function() length(ps::ps_children(session$as_ps_handle())) >= 3)
  Sys.sleep(1)
  session$interrupt()
  session$wait(120000)
  expect_equal(session$get_result(), list(list("interrupted", "interrupted"), character(), 1))
  expect_no_match(session$read_all_error(), "leaked|Traceback")
})

test_that("a document knits twice from its cache, with nothing stray in it or beside it", {
  skip_if_not_installed("knitr")
  folder <- withr::local_tempdir()
  saveRDS(make_rain(), file.path(folder, "rain.rds"))
  writeLines(
    c(
      "```{r}\nlibrary(climatorch)\nrain <- readRDS('rain.rds')\n```",
      "```{r fit, cache = TRUE}",
      "fit <- fit_classifier(rain, rain, station, month, kind)\n```",
      "```{r}\npredict(fit, rain, type = 'prob')\n```"
    ),
    file.path(folder, "doc.Rmd")
  )
  knit <- function() {
    log <- withr::local_tempfile()
    callr::r(function() knitr::knit("doc.Rmd", quiet = TRUE), wd = folder, stderr = log)
    expect_length(readLines(log), 0)
    readLines(file.path(folder, "doc.md"))
  }
  first <- knit()
  # No seed is set, so only the cache can give the same numbers.
  expect_identical(knit(), first)
  expect_match(first, ".pred_fast", fixed = TRUE, all = FALSE)
  expect_no_match(first, "Warning|Error|%\\|")
  expect_setequal(list.files(folder), c("cache", "doc.Rmd", "doc.md", "rain.rds"))
})

test_that("a fit resumes from its checkpoint after the same seed", {
  training <- train_options(epochs = 2, checkpoint = withr::local_tempdir())
  fit <- function() {
    withr::local_seed(1)
    fit_classifier(
      make_rain(),
      "rain",
      "station",
      "month",
      "kind",
      model = "gru",
      training = training
    )
  }
  first <- fit()
  expect_message(second <- fit(), "resumed after epoch 2", class = "climatorch_note")
  expect_identical(second$model, first$model)
})

test_that("awkward tables give the plain result, or name their fault", {
  air <- transform(datasets::airquality, date = as.Date(sprintf("1973-%d-%d", Month, Day)))
  fit <- function(data) quietly(quick_forecaster(data, "Temp", "date"))
  expected <- glance(fit(air))
  expect_identical(glance(fit(dplyr::group_by(air, Month))), expected)
  expect_identical(glance(fit(air[rev(seq_len(nrow(air))), rev(names(air))])), expected)
  expect_identical(
    glance(fit(transform(air, Ozone = replace(Ozone, is.na(Ozone), -9999L))))$mae,
    expected$mae
  )
  expect_snapshot(error = TRUE, {
    fit(transform(air, Wind = sub(".", ",", Wind, fixed = TRUE)))
    fit(transform(air, date = replace(date, 2, date[1])))
    fit(transform(air, date = replace(date, 2, date[1] + 7e6)))
    fit(transform(air[air$Day < 13, ], date = format(date, "%d/%m/%Y")))
    as_field(datasets::volcano)
  })
  expect_warning(
    quietly(forecast(fit(air), transform(air, Temp = Temp + 460))),
    "Check the units",
    class = "climatorch_warning"
  )
})
