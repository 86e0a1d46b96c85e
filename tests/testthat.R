library(testthat)
library(climatorch)

# Without a prepared Python, reticulate would download one, which CRAN forbids.
if (identical(Sys.getenv("NOT_CRAN"), "true") || nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  test_check("climatorch")
}
