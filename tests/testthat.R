library(testthat)
library(climatorch)

# Importing timm makes this folder, which R CMD check would count as litter.
Sys.setenv(TORCHINDUCTOR_CACHE_DIR = tempfile())

# Without a prepared Python, reticulate would download one, which CRAN forbids.
if (identical(Sys.getenv("NOT_CRAN"), "true") || nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  test_check("climatorch")
}
