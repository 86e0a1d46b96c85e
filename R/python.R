# Starting Python, and the one call that crosses to it.

the <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) {
  # reticulate takes longer to load than all the rest, so it waits until it is needed.
  if (isNamespaceLoaded("reticulate")) {
    require_core()
  } else {
    setHook(packageEvent("reticulate", "onLoad"), require_core)
  }
  register_with_parsnip()
}

require_core <- function(...) {
  reticulate::py_require(python_version = ">=3.11")
  require_extra("core")
}

python_file <- function(...) {
  system.file("python", ..., package = "climatorch", mustWork = TRUE)
}

python_requirements <- function(part) {
  readLines(python_file("requirements", paste0(part, ".txt")))
}

require_extra <- function(extra) {
  wanted <- python_requirements(extra)
  present <- reticulate::py_require()$packages
  # Once Python runs, reticulate drops a whole request that gives a known package another bound.
  bare <- if (reticulate::py_available()) function(x) sub("[[!=<>].*", "", x) else identity
  missing <- wanted[!bare(wanted) %in% bare(present)]
  if (length(missing)) {
    reticulate::py_require(missing)
  }
}

dask_cluster <- function(cluster) {
  if (!is.null(cluster)) {
    require_extra("dask")
  }
  cluster
}

python_bridge <- function(call) {
  the$bridge <- the$bridge %||%
    tryCatch(
      import_bridge(),
      error = function(error) abort_import(python_cause(error), call)
    )
}

import_bridge <- function() {
  # The folder must stay on the path, or the feature workers cannot import the module.
  reticulate::import("sys", convert = FALSE)$path$insert(0L, python_file())
  bridge <- reticulate::import("climatorch.bridge", convert = FALSE)
  theft_script <- python_file("climatorch", "features", "call_theft.R")
  call_theft <- source(theft_script, local = baseenv())$value
  bridge$use_theft_caller(reticulate::r_to_py(call_theft, convert = TRUE))
  bridge
}

python_cause <- function(error) {
  sub("\\s*Run .*py_last_error.*$", "", cli::ansi_strip(conditionMessage(error)))
}

abort_import <- function(cause, call) {
  if (!reticulate::py_available()) {
    cure <- "Let reticulate download Python, or set RETICULATE_PYTHON to Python 3.11 or later."
    abort_climatorch(c("Python could not be started.", x = cause, i = cure), "setup", call)
  }
  python <- reticulate::py_exe()
  abort_climatorch(
    c(
      paste0("The Python at ", python, " lacks a working library that climatorch needs."),
      x = cause,
      i = sprintf(
        "Install them all with `%s -m pip install -r %s`.",
        python,
        python_file("requirements", "core.txt")
      ),
      i = paste(
        "Or restart R and call `Sys.setenv(RETICULATE_PYTHON = \"managed\")` first, so that",
        "reticulate prepares a Python. R keeps the first Python it meets: do not call",
        "`theft::init_theft()` or `reticulate::use_virtualenv()` with one that lacks torch."
      )
    ),
    "setup",
    call
  )
}

# Arguments that are NULL are left out, so that Python's defaults apply.
call_python <- function(.name, ..., .call = rlang::caller_env()) {
  bridge <- python_bridge(.call)
  arguments <- to_python(compact(rlang::list2(...)))
  result <- reticulate::py_to_r(bridge$call(.name, arguments, wants_progress()))
  for (note in result$notes) {
    lines <- strsplit(note, "\n", fixed = TRUE)[[1]]
    rlang::inform(rlang::set_names(lines, "i"), class = "climatorch_note")
  }
  for (text in result$warnings) {
    rlang::warn(text, class = "climatorch_warning")
  }
  if (!is.null(result$error)) {
    abort_from_python(result$error, .call)
  }
  from_python(result$value)
}

# Calls one of the Python package's public functions.
forward_python <- function(.function, ..., .call = rlang::caller_env()) {
  call_python("helpers.forward", `function` = .function, ..., .call = .call)
}

wants_progress <- function() {
  is_watched <- interactive() || isatty(stderr())
  isTRUE(getOption("climatorch.progress", is_watched && !isTRUE(getOption("knitr.in.progress"))))
}

draw_seed <- function() {
  sample.int(.Machine$integer.max, 1)
}

compact <- function(values) {
  values[!vapply(values, is.null, logical(1))]
}
