#' Check the set-up
#'
#' Prints the Python in use, the versions of its libraries, the devices present, and what to do
#' about anything that is missing.
#'
#' @return A tibble of `component`, `found`, `ok`, `required` and `advice`, invisibly.
#' @examplesIf interactive()
#' check_setup()
#' @export
check_setup <- function() {
  python <- tryCatch(
    forward_python("check_setup"),
    climatorch_setup_error = function(error) {
      setup_row("Python", "not usable", FALSE, TRUE, rlang::cnd_message(error))
    }
  )
  is_absent_extra <- !python$ok & !python$required
  if (any(is_absent_extra) && isTRUE(reticulate::py_config()$ephemeral)) {
    python$advice[is_absent_extra] <- "reticulate fetches it on first use."
  }
  report <- rbind(
    setup_row("R", as.character(getRversion()), TRUE, TRUE),
    package_row("reticulate", TRUE),
    python,
    package_row("theft", FALSE)
  )
  marks <- ifelse(report$ok, cli::symbol$tick, ifelse(report$required, cli::symbol$cross, "-"))
  advice <- paste0("\n  ", ifelse(report$required, "", "Optional. "), report$advice)
  cat(
    paste0(marks, " ", report$component, ": ", report$found, ifelse(report$ok, "", advice)),
    sep = "\n"
  )
  invisible(report)
}

setup_row <- function(component, found, ok, required, advice = "") {
  tibble::tibble(component, found, ok, required, advice)
}

package_row <- function(package, required) {
  if (!requireNamespace(package, quietly = TRUE)) {
    return(setup_row(
      package,
      "absent",
      FALSE,
      required,
      sprintf("Run `install.packages(\"%s\")`.", package)
    ))
  }
  setup_row(package, unname(getNamespaceVersion(package)), TRUE, required)
}
