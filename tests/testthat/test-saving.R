test_that("a fit survives saveRDS() and a model file, in a new process", {
  rain <- make_rain()
  fit <- series_fit(rain, features = list(top = function(x) max(x)))
  paths <- c(withr::local_tempfile(), withr::local_tempfile())
  saveRDS(fit, paths[1])
  write_fit(fit, paths[2])
  elsewhere <- callr::r(
    function(paths, rain) {
      library(climatorch)
      from_rds <- readRDS(paths[1])
      summary <- glance(from_rds)
      started_python <- reticulate::py_available()
      fits <- list(from_rds, read_fit(paths[2], features = list(top = max)))
      chances <- lapply(fits, predict, rain, type = "prob")
      list(summary = summary, started_python = started_python, chances = chances, read = fits[[2]])
    },
    list(paths, rain)
  )
  expect_false(elsewhere$started_python)
  expect_identical(elsewhere$summary, glance(fit))
  expect_identical(elsewhere$chances, rep(list(predict(fit, rain, type = "prob")), 2))
  expect_identical(elsewhere$read$tables, fit$tables)
  expect_error(read_fit(paths[2]), "your own 'top'", class = "climatorch_model_file_error")
})

test_that("a model file crosses between the languages", {
  folder <- withr::local_tempdir()
  rain <- make_rain()
  utils::write.csv(rain, file.path(folder, "rain.csv"), row.names = FALSE)
  fit <- write_fit(series_fit(rain), file.path(folder, "from_r"))
  withr::with_dir(
    folder,
    run_python(
      "import climatorch as ct, pandas as pd",
      "rain = pd.read_csv('rain.csv')",
      "ct.load('from_r').predict_proba(rain).to_csv('by_r_model.csv')",
      "model = ct.SeriesClassifier('gru', value='rain', key='station', index='month',",
      "    training=ct.train_options(epochs=2)).fit(rain, 'kind')",
      "model.save('from_python')",
      "model.predict_proba(rain).to_csv('by_python_model.csv')"
    )
  )
  fits <- list(r = fit, python = read_fit(file.path(folder, "from_python")))
  for (origin in names(fits)) {
    in_python <- utils::read.csv(file.path(folder, paste0("by_", origin, "_model.csv")))
    in_r <- predict(fits[[origin]], rain, type = "prob")
    expect_equal(as.data.frame(in_r), in_python, tolerance = 1e-5, ignore_attr = TRUE)
  }
})

test_that("a user's torch module is supplied again after saveRDS()", {
  wide <- widen_features(rain_features())
  make_module <- reticulate::import("torch")$nn$Linear
  fit <- quick_fit(wide, model = make_module)
  restored <- unserialize(serialize(fit, NULL))
  expect_error(predict(restored, wide), "your own 'Linear'.*`module`")
  expect_identical(predict(restored, wide, module = make_module), predict(fit, wide))
})

test_that("released model files and R fits give their predictions", {
  paths <- Sys.glob(test_path("fixtures", "*", c("*.model", "*.rds")))
  expect_gte(length(paths), 19)
  for (path in paths) {
    fit <- if (endsWith(path, ".rds")) readRDS(path) else read_fit(path)
    input <- file.path(dirname(path), sub("-.*", "", basename(path)))
    data <- switch(
      basename(input),
      field = read_field(paste0(input, ".nc")),
      images = input,
      utils::read.csv(paste0(input, ".csv"))
    )
    predicted <- quietly(switch(
      fit$estimator,
      Forecaster = forecast(fit, data, distribution = FALSE),
      SeriesClassifier = ,
      ImageClassifier = predict(fit, data, type = "prob"),
      SeriesRegressor = augment(fit, data),
      predict(fit, data)
    ))
    numbers <- Filter(function(x) is.double(x) && !is.object(x), as.data.frame(predicted))
    expected <- utils::read.csv(sub("(model|rds)$", "csv", path))
    expect_equal(numbers, expected, tolerance = 1e-3, ignore_attr = TRUE)
    expect_output(print(fit), "Trained on")
  }
})
