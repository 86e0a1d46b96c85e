#' The parsnip engine
#'
#' `parsnip::mlp(engine = "climatorch")` trains [net_mlp()] on a table of features, for
#' classification or regression, so that workflows, `fit_resamples()` and `tune_grid()` work. It
#' learns from all the rows that it is given, and scales and imputes from them, so it needs no
#' recipe for that. A regression also predicts with `type = "pred_int"`.
#'
#' `climatorch_mlp()` is the function that parsnip calls.
#'
#' @param x A data frame of numeric predictors.
#' @param y A factor, or numbers.
#' @param activation Only `"relu"`.
#' @param ... Passed to [train_options()]: `epochs`, `learn_rate` and `penalty` from `mlp()`, and
#'   the others, such as `optimizer` and `batch_size`, from `set_engine()`.
#' @inheritParams nets
#' @return A fit, as from [fit_classifier()] or [fit_regressor()] with `test = 0`.
#' @examplesIf interactive()
#' spec <- parsnip::mlp("classification", "climatorch", hidden_units = 16, epochs = 50)
#' fit <- parsnip::fit(spec, Species ~ ., iris)
#' predict(fit, iris, type = "prob")
#' @export
climatorch_mlp <- function(x, y, hidden_units = NULL, dropout = NULL, activation = "relu", ...) {
  if (!identical(activation, "relu")) {
    abort_climatorch("The climatorch engine has only `activation = \"relu\"`.")
  }
  # Both roles are named, or a predictor called `id` would be taken for the key.
  table <- tibble::tibble(as.data.frame(x), .row = seq_along(y), .outcome = y)
  net <- net_mlp(hidden_units, dropout)
  shared <- list(key = ".row", test = 0, model = net, training = train_options(...))
  if (is.factor(y)) {
    rlang::inject(fit_classifier(table, label = ".outcome", !!!shared))
  } else {
    rlang::inject(fit_regressor(table, target = ".outcome", !!!shared))
  }
}

# parsnip is suggested, and may be loaded before this package or after it.
register_with_parsnip <- function() {
  setHook(packageEvent("parsnip", "onLoad"), function(...) register_mlp_engine())
  if (isNamespaceLoaded("parsnip")) {
    register_mlp_engine()
  }
}

register_mlp_engine <- function() {
  if ("climatorch" %in% parsnip::get_from_env("mlp")$engine) {
    return(invisible())
  }
  for (mode in c("classification", "regression")) {
    parsnip::set_model_engine("mlp", mode, "climatorch")
    parsnip::set_dependency("mlp", "climatorch", "climatorch", mode)
    register_mlp_fit(mode)
  }
  for (name in names(tuning_ranges)) {
    dial <- c(list(pkg = "dials", fun = name), tuning_ranges[[name]])
    parsnip::set_model_arg("mlp", "climatorch", name, name, dial, has_submodel = FALSE)
  }
  register_mlp_prediction("classification", "class", function(found, object) found$.pred_class)
  register_mlp_prediction("classification", "prob", function(found, object) {
    rlang::set_names(found, object$lvl)
  })
  register_mlp_prediction("regression", "numeric", function(found, object) found$.pred)
  bounds <- function(found, object) found[c(".pred_lower", ".pred_upper")]
  register_mlp_prediction("regression", "pred_int", bounds, level = quote(level))
}

# Where dials' own range would spend most of a grid on networks that cannot learn.
tuning_ranges <- list(
  hidden_units = list(range = c(8L, 256L)),
  dropout = list(range = c(0, 0.5)),
  learn_rate = list(range = c(-3.5, -1.5)),
  epochs = list(range = c(20L, 300L)),
  penalty = list(range = c(-5, -1)),
  activation = list(values = "relu")
)

register_mlp_fit <- function(mode) {
  fit <- list(
    interface = "data.frame",
    protect = c("x", "y"),
    func = c(pkg = "climatorch", fun = "climatorch_mlp"),
    defaults = list()
  )
  encoding <- list(
    predictor_indicators = "one_hot",
    compute_intercept = FALSE,
    remove_intercept = TRUE,
    allow_sparse_x = FALSE
  )
  parsnip::set_fit("mlp", mode, "climatorch", fit)
  parsnip::set_encoding("mlp", mode, "climatorch", encoding)
}

register_mlp_prediction <- function(mode, type, post, ...) {
  arguments <- list(object = quote(object$fit), new_data = quote(new_data), type = type, ...)
  prediction <- list(pre = NULL, post = post, func = c(fun = "predict"), args = arguments)
  parsnip::set_pred("mlp", mode, "climatorch", type, prediction)
}
