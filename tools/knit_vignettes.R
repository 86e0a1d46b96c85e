# Knits each vignettes/*.Rmd.orig, or those named, so that R CMD check never starts Python.
setwd("vignettes")
named <- commandArgs(trailingOnly = TRUE)
sources <- if (length(named)) paste0(named, ".Rmd.orig") else Sys.glob("*.Rmd.orig")
has_shared_data <- dir.exists(file.path(Sys.getenv("CLIMATORCH_SHARED"), "data"))

knit_one <- function(source) {
  knitr::opts_chunk$set(error = FALSE)
  knitr::knit(source, sub("[.]orig$", "", source), quiet = TRUE, envir = globalenv())
}

for (source in sources) {
  if (!has_shared_data && any(grepl("CLIMATORCH_SHARED", readLines(source), fixed = TRUE))) {
    message("Skipping ", source, ": set CLIMATORCH_SHARED to the folder of the reference data.")
  } else {
    message("Knitting ", source)
    callr::r(knit_one, list(source), show = TRUE)
  }
}
