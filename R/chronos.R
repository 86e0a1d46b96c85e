#' Chronos-2, a pretrained forecaster
#'
#' For the `model` of [fit_forecaster()], where `"chronos"` is short for it. It is not trained, and
#' reads covariates as the other models do. A saved fit names its weights and refuses others.
#'
#' @param weights A folder that holds the model, or its name on the Hugging Face hub. By default
#'   `"amazon/chronos-2"`, which is downloaded once.
#' @param revision A branch or commit on the hub. By default the latest.
#' @return Settings, as plain data.
#' @export
net_chronos <- function(weights = NULL, revision = NULL) {
  new_settings("net_chronos", list(weights = weights, revision = revision))
}

# `model` may also be the candidates of a comparison, or a fit's name for its model.
require_model_extra <- function(model) {
  names <- if (is.list(model)) rapply(list(model, attr(model, "maker")), identity, "character")
  if (any(grepl("chronos", c(names, if (is.character(model)) model), fixed = TRUE))) {
    require_extra("chronos")
  }
}
