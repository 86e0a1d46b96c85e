root <- normalizePath(test_path("..", ".."))
skip_if_not(file.exists(file.path(root, "docs", "maps.md")), "the docs are not beside the tests")

# nolint start: object_usage_linter. The helpers and the bundled data are attached by testthat.
examples <- function(page) {
  text <- paste(readLines(page, encoding = "UTF-8"), collapse = "\n")
  blocks <- regmatches(text, gregexpr("(?s)```r\n\\K.*?(?=```)", text, perl = TRUE))[[1]]
  if (any(grepl("tcp://head", blocks))) {
    blocks <- sub("tcp://head:8786", cluster_address(), blocks, fixed = TRUE)
  }
  parse(text = blocks)
}

folder <- withr::local_tempdir()
maker <- file.path(root, "tests", "python", "doc_files.py")
system2(reticulate::py_config()$python, shQuote(c(maker, folder)))

# What the pages take as the reader's own, and a part of each bundled table.
given <- function() {
  stations <- unique(colorado_rain$station)[c(TRUE, FALSE, FALSE)]
  is_recent <- colorado_rain$month > max(colorado_rain$month) - 5 * 365
  rlang::env(
    globalenv(),
    colorado_rain = colorado_rain[is_recent & colorado_rain$station %in% stations, ],
    nyc_weather = nyc_weather[nyc_weather$time < min(nyc_weather$time) + 12 * 86400, ],
    fort_collins = utils::tail(fort_collins, 300),
    rivers = read.csv("rivers.csv"),
    rain = read.csv("rain.csv"),
    sst = read_field("ersst.v5.*.nc", "sst")
  )
}
# nolint end

for (page in Sys.glob(file.path(root, c("README.md", "docs/*.md")))) {
  if (!"```r" %in% readLines(page)) {
    next
  }
  test_that(paste("the examples run:", basename(page)), {
    code <- examples(page)
    withr::local_dir(folder)
    withr::local_seed(1)
    withr::local_pdf(NULL)
    names <- quietly(given())
    for (line in code) {
      value <- tryCatch(quietly(eval(line, names)), climatorch_setup_error = function(error) {
        skip_if(grepl("Face hub", conditionMessage(error)), "a download failed")
        stop(error)
      })
      expect_no_error(if (inherits(value, "ggplot")) print(value))
    }
  })
}

test_that("the demo is the README's example", {
  demo <- as.list(parse(file.path(root, "tools", "demo.R"), keep.source = FALSE))
  shown <- withr::with_options(list(keep.source = FALSE), examples(file.path(root, "README.md")))
  expect_equal(demo[1:7], as.list(shown)[1:7])
})
