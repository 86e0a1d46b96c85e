#' Train a fit's settings on all of the data
#'
#' A scored fit has not learned from its test part. `refit()` trains the same settings, with the
#' same seed, on everything, for real use. The scores stay those of the earlier fit, and say so.
#'
#' @param object A fit.
#' @param new_data All of the data, in the form that the fit was given. For a field model, the
#'   field.
#' @param label,group By default what the fit was given, looked up in `new_data` and then where
#'   `refit()` is called. For a field model `label` is its `target`.
#' @param labels For a field model, its targets.
#' @inheritParams predict.climatorch_classifier
#' @return A fit. `glance()` has `is_refit`.
#' @examplesIf interactive()
#' fit <- fit_forecaster(co2, horizon = 12)
#' forecast(refit(fit, co2))
#' @export
refit.climatorch_fit <- function(object, new_data, label, group, ..., module = NULL) {
  rlang::check_dots_empty()
  call <- rlang::current_env()
  given <- list(label = rlang::enquo(label), group = rlang::enquo(group))
  roles <- Map(earlier_role, given, names(given), list(object), list(new_data), c(parent.frame()))
  input <- labelled_input(object, new_data, roles, call)
  held <- fit_to_python(object, module)
  described <- call_python("fits.refit", fit = held, data = input$source$data, !!!input$constants)
  fit <- new_fit(described, held$code, input$prototypes)
  fit$roles <- c(lapply(roles, role_text), object$roles["inputs"])
  fit
}

#' @rdname refit.climatorch_fit
#' @export
refit.climatorch_forecaster <- function(object, new_data, ..., module = NULL) {
  rlang::check_dots_empty()
  refitted("fits.refit", object, new_data, module)
}

#' @rdname refit.climatorch_fit
#' @export
refit.climatorch_simulator <- refit.climatorch_forecaster

#' @rdname refit.climatorch_fit
#' @export
refit.climatorch_field_model <- function(object, new_data, labels, label, ..., module = NULL) {
  rlang::check_dots_empty()
  rlang::check_required(labels)
  target <- earlier_role(rlang::enquo(label), "label", object, labels, parent.frame())
  roles <- field_roles(object, target, object$roles$index)
  targets <- field_targets(labels, roles, rlang::current_env())
  held <- fit_to_python(object, module)
  field <- field_to_python(new_data)
  described <- call_python("fits.refit", fit = held, data = field, label = targets$labels)
  fit <- new_fit(described, held$code, targets$prototypes)
  fit$roles <- object$roles
  fit
}

# A fit that was opened from a file knows only its label's name.
earlier_role <- function(given, name, fit, data, env) {
  if (!rlang::quo_is_missing(given)) {
    return(given)
  }
  text <- fit$roles[[name]]
  column <- if (name == "label" && is.null(text)) intersect(fit$label, names(data))
  rlang::new_quosure(if (length(text)) str2lang(text) else if (length(column)) as.name(column), env)
}

labelled_input <- function(fit, data, roles, call) {
  if (inherits(fit, "climatorch_image_classifier")) {
    return(image_input(data, rlang::quo(!!fit$columns), roles, call))
  }
  data <- if (is_long_features(data)) widen_features(data) else data
  is_numbered <- is.data.frame(data) && is.null(fit$index) && identical(fit$key, "id")
  inputs <- fit$roles$inputs %||% setdiff(fit$columns, c(fit$key, fit$index))
  columns <- list(inputs, fit$key, fit$index)
  columns <- lapply(columns, function(names) rlang::quo(!!if (length(names)) names))
  data <- if (is_numbered) with_row_numbers(data) else data
  series_input(data, columns[[1]], columns[[2]], columns[[3]], roles, call)
}
