#' Write a report of a fit
#'
#' One self-contained HTML page, for any job: the data, what was dropped, the split,
#' the scores beside the baselines, plots, importance, the seed and the versions. To change the
#' page, start from its template: `rmarkdown::draft("report.Rmd", "report", "climatorch")`.
#'
#' @param fit A fit.
#' @param path The HTML file to write. Its folder is made if need be.
#' @param data The data of the fit, to compute [input_importance()] from.
#' @param importance Or the result of [input_importance()].
#' @param title The page's heading.
#' @return `path`, invisibly.
#' @examplesIf interactive()
#' fit <- fit_forecaster(nyc_weather, temp_c, time, airport, window = 24, horizon = 6)
#' write_report(fit, tempfile(fileext = ".html"), nyc_weather)
#' @export
write_report <- function(fit, path, data = NULL, importance = NULL, title = "climatorch report") {
  require_fit(fit)
  target <- file_path(path)
  if (!rlang::is_string(title)) {
    abort_climatorch("`title` must be one string.")
  }
  require_pandoc()
  if (is.null(importance) && !is.null(data)) {
    importance <- input_importance(fit, data)
  }
  if (!is.null(importance)) {
    require_fit(importance, "climatorch_importance")
  }
  # The library may be read-only, and rendering writes beside its source.
  folder <- withr::local_tempdir()
  page <- render_report(folder, list(fit = fit, importance = importance, title = title))
  dir.create(dirname(target), showWarnings = FALSE, recursive = TRUE)
  if (dir.exists(target) || !suppressWarnings(file.copy(page, target, overwrite = TRUE))) {
    abort_climatorch(paste0("The report cannot be written to '", path, "'."))
  }
  invisible(path)
}

require_pandoc <- function(call = rlang::caller_env()) {
  rlang::check_installed("rmarkdown", "to write a report.", call = call)
  if (!rmarkdown::pandoc_available("2.0")) {
    cure <- "Install it from https://pandoc.org, or run R in RStudio, which brings it."
    abort_climatorch(c("A report needs pandoc 2.0 or later.", i = cure), "setup", call)
  }
}

render_report <- function(folder, params) {
  source <- file.path(folder, "report.Rmd")
  rmarkdown::draft(source, "report", "climatorch", edit = FALSE)
  # The caller may itself be knitting, with its own chunks and options.
  withr::local_options(knitr.duplicate.label = "allow")
  outer <- knitr::opts_chunk$get()
  withr::defer(knitr::opts_chunk$restore(outer))
  knitr::opts_chunk$restore()
  rmarkdown::render(source, params = params, envir = new.env(parent = globalenv()), quiet = TRUE)
}
