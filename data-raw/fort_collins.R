# Builds `fort_collins` from extRemes::Fort. Run from the package root.
source(file.path("data-raw", "save_example.R"))

source_data <- new.env()
utils::data("Fort", package = "extRemes", envir = source_data)

fort_collins <- with(
  source_data$Fort,
  tibble::tibble(date = as.Date(ISOdate(year, month, day)), rain_mm = round(Prec * 25.4, 3))
)

save_example(fort_collins, "fort_collins")
