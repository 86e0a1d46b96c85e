round_trip <- function(table) {
  convert <- reticulate::import("climatorch.bridge.convert", convert = FALSE)
  from_python(reticulate::py_to_r(convert$to_r(convert$from_r(to_python(table)))))
}

test_that("values, missing values, levels and time zones cross to Python and back", {
  python_bridge(NULL)
  table <- tibble::tibble(
    `T (degC)` = c(1.5, NA),
    count = c(NA, 3L),
    flag = c(FALSE, NA),
    text = c("NA", NA),
    level = factor(c("é", NA), c("z", "é", "a")),
    day = as.Date(c("1839-01-31", NA)),
    time = as.POSIXct(c("2021-03-28 01:30", "2021-03-28 03:30"), tz = "Europe/Berlin"),
    month = tsibble::yearmonth(c("2000 Jan", "2000 Feb"))
  )
  for (rows in list(1:2, 1)) {
    back <- round_trip(table[rows, ])
    back[] <- Map(restore, back, table)
    expect_identical(back, table[rows, ])
  }
})
