# Messages are never interpolated, so that users' text stays text.
abort_climatorch <- function(message, kind = "input", call = rlang::caller_env(), ...) {
  class <- c(paste0("climatorch_", kind, "_error"), "climatorch_error")
  rlang::abort(message, class = class, call = call, ...)
}

abort_from_python <- function(error, call) {
  if (error$kind == "import") {
    abort_import(error$message, call)
  }
  kinds <- c(
    InputError = "input",
    InputTypeError = "input",
    IrregularTimes = "input",
    SetupError = "setup",
    TrainingError = "training",
    ModelFileError = "model_file",
    unexpected = "unexpected"
  )
  abort_climatorch(error$message, kinds[[error$kind]], call, python_traceback = error$traceback)
}
