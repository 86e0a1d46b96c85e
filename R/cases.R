# What the fits that give one answer for each series or image share.

fit_series <- function(estimator, data, roles, settings, wanted, call = rlang::caller_env()) {
  if (is_long_features(data)) {
    wide <- widen_features(data)
    if (rlang::quo_is_null(roles$value)) {
      roles$value <- rlang::quo(!!setdiff(names(wide), names(data)))
    }
    data <- wide
  }
  if (is.data.frame(data) && !inherits(data, "tbl_ts") && rlang::quo_is_null(roles$index)) {
    data <- if (rlang::quo_is_null(roles$key)) with_row_numbers(data) else data
    roles$key <- or_column(roles$key, "id", data)
    roles$label <- or_column(roles$label, "group", data)
  }
  read <- function(per_case) {
    input <- series_input(data, roles$value, roles$key, roles$index, per_case, call)
    if (is.null(input$constants$label)) {
      abort_climatorch(paste0("Name ", wanted, "."), call = call)
    }
    input
  }
  fit_cases(estimator, data, roles[c("label", "group", "folds")], settings, call, read)
}

# `read` turns the roles that give a value for each case into what `series_input()` returns.
fit_cases <- function(estimator, data, per_case, settings, call, read) {
  settings$folds <- fold_count(per_case$folds, data)
  per_case$folds <- if (is.null(settings$folds)) per_case$folds
  input <- read(per_case)
  arguments <- c(input$source, input$constants, settings)
  described <- fit_in_python(estimator, !!!arguments, .call = call)
  fit <- new_fit(described, user_code(settings$model, settings[["features"]]), input$prototypes)
  fit$roles <- lapply(per_case[c("label", "group")], role_text)
  fit$roles$inputs <- unlist(input$source$value)
  fit
}

# As text, since a quosure would keep its whole environment in a saved fit.
role_text <- function(role) {
  if (!rlang::quo_is_null(role)) deparse1(rlang::quo_squash(role), backtick = TRUE)
}

# `folds` is a count, or else each case's fold, whose errors are reported where it is read.
fold_count <- function(folds, data) {
  mask <- if (is.data.frame(data)) plain_table(data)
  value <- tryCatch(rlang::eval_tidy(folds, mask), error = function(error) NULL)
  if (is.numeric(value) && length(value) == 1) value
}

# Python would count the rows from 0.
with_row_numbers <- function(data) {
  data$id <- data[["id"]] %||% seq_len(nrow(data))
  data
}

or_column <- function(role, name, data) {
  if (rlang::quo_is_null(role) && name %in% names(data)) rlang::quo(!!name) else role
}

#' @export
job_input.climatorch_fit <- function(fit, data, call) {
  data <- if (is_long_features(data)) widen_features(data) else data
  is_numbered <- is.data.frame(data) && is.null(fit$index) && identical(fit$key, "id")
  new_input(fit, if (is_numbered) with_row_numbers(data) else data, call)
}

predict_cases <- function(fit, new_data, module, ..., call = rlang::caller_env()) {
  input <- job_input(fit, new_data, call)
  predicted <- predict_in_python(fit, input, module, ..., .call = call)
  key <- c(fit$key, "id")[1]
  if (is.data.frame(input)) {
    has_key <- key %in% names(input)
    predicted$id <- if (has_key) restore(predicted$id, input[[key]][0]) else seq_len(nrow(input))
  }
  tidy_predictions(predicted, key)
}

# Where the rows of a prediction are not those of the data, the key says which is which.
shows_key <- function(fit, data) {
  is_long_features(data) || (is.data.frame(data) && !is.null(fit$index)) || is_folder(data)
}

augment_cases <- function(fit, new_data, module, call = rlang::caller_env()) {
  if (!is.null(new_data)) {
    return(predict_cases(fit, new_data, module, call = call))
  }
  held_out <- fit_table(fit, "predictions", call)
  held_out$id <- restore(held_out$id, fit$prototypes$id)
  tidy_predictions(held_out, c(fit$key, "id")[1], fit$label)
}

# tidymodels' names, beside the user's own for the `key` and the `label`.
tidy_predictions <- function(table, key, label = NULL) {
  names <- sub("^prob_", ".pred_", names(table))
  point <- if (is.factor(table$prediction)) ".pred_class" else ".pred"
  bounds <- c(lower = ".pred_lower", upper = ".pred_upper")
  new <- c(id = unname(key), truth = unname(label), prediction = point, bounds)
  is_new <- names %in% names(new)
  names[is_new] <- new[names[is_new]]
  rlang::set_names(table, make.unique(names))
}
