# A fit holds its model file's bytes and its result tables, and no Python object of ours.

new_fit <- function(described, code = list(), prototypes = list()) {
  described[c("columns", "key")] <- lapply(described[c("columns", "key")], as.character)
  structure(
    c(described[names(described) != "kinds"], list(code = code, prototypes = prototypes)),
    class = paste0("climatorch_", c(described$kinds, "fit"))
  )
}

# Every job is fitted, scored and compared by this one call. The seed comes from R's generator.
fit_in_python <- function(.estimator, ..., .call = rlang::caller_env()) {
  call_python("fits.fit", estimator = .estimator, ..., random_state = draw_seed(), .call = .call)
}

# New data in the form that the fit's job reads.
job_input <- function(fit, data, call) {
  UseMethod("job_input")
}

predict_in_python <- function(fit, input, module, ..., .call = rlang::caller_env()) {
  call_python("fits.predict", fit = fit_to_python(fit, module), data = input, ..., .call = .call)
}

user_code <- function(model = NULL, features = NULL) {
  compact(list(module = if (inherits(model, "python.builtin.object")) model, features = features))
}

fit_to_python <- function(fit, module = NULL) {
  require_model_extra(fit$tables$summary$model)
  code <- fit$code
  # A Python object comes back from readRDS() as a null pointer.
  is_alive <- !is.null(code$module) && !reticulate::py_is_null_xptr(code$module)
  code$module <- module %||% if (is_alive) code$module
  list(model = fit$model, code = code)
}

fit_table <- function(fit, name, call = rlang::caller_env()) {
  if (is.null(fit$tables$scores) && is.null(fit$tables[[name]])) {
    abort_climatorch(
      "This fit has no held-out results: it was trained with `test = 0`.",
      call = call
    )
  }
  fit$tables[[rlang::arg_match0(name, names(fit$tables), "type", call)]]
}

#' Results of a fit as tibbles
#'
#' @param x A fit.
#' @param type `"history"`: the loss in each epoch. `"scores"`: each held-out score with its 95%
#'   interval, for the model and its baselines. `"notes"`: what was dropped or filled.
#'   `"facts"`: the data, the split, the seed and the versions, as text. For a
#'   classifier also `"per_class"`, `"confusion"` and `"reliability"`. For a
#'   forecaster also `"by_lead"`, `"by_series"` and `"by_fold"`. For a simulator also
#'   `"by_series"`. For a field model also `"gains"`
#'   (over each baseline) and `"by_month"`. Given a `threshold`, also `"thresholds"` and
#'   `"threshold_reliability"`.
#' @param ... Not used.
#' @return A tibble. `glance()` gives one row. For a classifier it has `accuracy` with its interval,
#'   `baseline_accuracy` (of the majority class), `logistic_accuracy`, and `gain`, the accuracy
#'   above the better of those two, with its paired interval. For a regressor, and for each target
#'   of a forecaster, it has the errors in the target's units, the best `baseline`, and `skill`: the
#'   share of that baseline's error that the model removes, with its paired interval.
#' @export
tidy.climatorch_fit <- function(x, type = "history", ...) {
  rlang::check_dots_empty()
  fit_table(x, type)
}

#' @rdname tidy.climatorch_fit
#' @export
glance.climatorch_fit <- function(x, ...) {
  summary <- x$tables$summary
  summary$n_test <- summary[["n_test"]] %||% 0L
  summary
}

#' @export
print.climatorch_fit <- function(x, ...) {
  facts <- glance(x)[1, ]
  sizes <- c("warm_up", "window")
  unit <- c(c(warm_up = "steps", window = "windows")[intersect(names(facts), sizes)], "cases")[1]
  verdict <- x$tables$facts$value[x$tables$facts$section == "verdict"]
  cat(sprintf("%s\n", strwrap(unlist(strsplit(verdict, "\n", fixed = TRUE)))), sep = "")
  cat(sprintf("<%s> %s\n", gsub("_", " ", class(x)[1]), facts$model))
  cat(sprintf("%s\n", strwrap(sprintf("Inputs: %s", facts[["inputs"]]), exdent = 2)), sep = "")
  cat(sprintf(
    "Trained on %s %s, on %s. ",
    format(facts$n_train, big.mark = ","),
    unit,
    facts$device
  ))
  if (is.null(x$tables$scores)) {
    cat("Nothing was held out.\n")
  } else {
    cat(sprintf(
      "%s on %s held out%s, with 95%% intervals:\n",
      if (isTRUE(facts[["is_refit"]])) "The earlier fit's scores" else "Scores",
      format(facts$n_test, big.mark = ","),
      if (is.null(facts[["n_folds"]])) "" else paste(" over", facts$n_folds, "folds")
    ))
    print_scores(x$tables$scores)
  }
  if (nrow(x$tables$notes)) {
    cat("There are notes on the data: see tidy(fit, \"notes\").\n")
  }
  invisible(x)
}

print_scores <- function(scores) {
  variables <- scores[["variable"]] %||% ""
  for (variable in unique(variables)) {
    cat(if (nzchar(variable)) paste0(variable, "\n"))
    print(score_grid(scores[variables == variable, ]), quote = FALSE, right = TRUE)
  }
}

score_grid <- function(scores) {
  digits <- function(x) {
    sub("[.]$", "", formatC(x, digits = 3, format = "fg", flag = "#", width = 1))
  }
  shown <- grep("^kge_", unique(scores$metric), value = TRUE, invert = TRUE)[1:3]
  scores <- scores[scores$metric %in% shown, ]
  cells <- sprintf("%s [%s, %s]", digits(scores$estimate), digits(scores$low), digits(scores$high))
  in_order <- function(x) factor(x, unique(x))
  tapply(cells, list(in_order(scores$model), in_order(scores$metric)), identity)
}

#' Save and open model files
#'
#' A model file is safetensors plus JSON. It holds no code, opens in R and in Python
#' (`climatorch.load()`), and replaces an older file only once it is whole.
#'
#' @param fit A fit.
#' @param path The file's path.
#' @param module,features Your own torch module or named list of feature functions, if the model
#'   was fitted with any.
#' @return `write_fit()` returns `fit`, invisibly. `read_fit()` returns the fit.
#' @export
write_fit <- function(fit, path) {
  require_fit(fit)
  call_python("fits.write", model = fit$model, path = file_path(path))
  invisible(fit)
}

#' @rdname write_fit
#' @export
read_fit <- function(path, module = NULL, features = NULL) {
  code <- user_code(module, features)
  new_fit(call_python("fits.read", path = file_path(path), !!!code), code)
}

require_fit <- function(fit, class = "climatorch_fit", call = rlang::caller_env()) {
  if (!inherits(fit, class)) {
    abort_climatorch(
      paste0("Expected a ", gsub("_", " ", class), ", not a ", class(fit)[1], "."),
      call = call
    )
  }
}

file_path <- function(path, call = rlang::caller_env()) {
  if (!rlang::is_string(path)) {
    abort_climatorch("`path` must be one file path.", call = call)
  }
  enc2utf8(path.expand(as.character(path)))
}
