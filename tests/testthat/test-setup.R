test_that("check_setup() reports the interpreter, libraries and devices", {
  expect_output(report <- check_setup(), reticulate::py_exe(), fixed = TRUE)
  expect_true(all(report$ok[report$required]))
  expect_match(report$found[report$component == "devices"], "cpu")
})

test_that("library() loads no reticulate, and the requirements still reach it", {
  found <- callr::r(function() {
    library(climatorch)
    list(was_loaded = isNamespaceLoaded("reticulate"), packages = reticulate::py_require()$packages)
  })
  expect_false(found$was_loaded)
  expect_contains(found$packages, python_requirements("core"))
})

test_that("a broken torch names the interpreter, the cause and the cure", {
  folder <- withr::local_tempdir()
  writeLines("raise OSError('libtorch.so is damaged')", file.path(folder, "torch.py"))
  result <- callr::r(
    function(folder) {
      library(climatorch)
      reticulate::import("sys", convert = FALSE)$path$insert(0L, folder)
      table <- data.frame(x = 1:9, group = c("a", "b", "c"))
      list(error = tryCatch(fit_classifier(table), error = identity), report = check_setup())
    },
    list(folder)
  )
  expect_s3_class(result$error, "climatorch_setup_error")
  expect_match(conditionMessage(result$error), "Python at .*libtorch.so is damaged.*pip install")
  expect_match(result$report$found[result$report$component == "torch"], "libtorch.so is damaged")
})

test_that("progress bars are off while knitting", {
  withr::local_options(knitr.in.progress = TRUE)
  expect_false(wants_progress())
  withr::local_options(climatorch.progress = TRUE)
  expect_true(wants_progress())
})
