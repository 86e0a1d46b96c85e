# Settings stay plain lists in R. Python checks them, and holds their defaults.
new_settings <- function(maker, values) {
  structure(compact(values), maker = maker, class = "climatorch_settings")
}

#' @export
print.climatorch_settings <- function(x, ...) {
  cat(deparse(rlang::call2(attr(x, "maker"), !!!x[names(x)])), sep = "\n")
  invisible(x)
}

#' Networks
#'
#' Each describes a network, for the `model` argument of a fit. What is left as `NULL` takes the
#' default of the job. The names also work as strings: `model = "mlp"` is `model = net_mlp()`.
#'
#' When classifying series, `net_linear()` and `net_mlp()` see their features, and the others see
#' the raw values and their departure from the mean training series, padded and masked where
#' lengths differ.
#'
#' @param hidden_units The width of each dense layer or, for a recurrent network, of its state.
#' @param dropout The share of units to drop while training.
#' @param filters The number of filters in each convolution.
#' @param kernel_size The width of the filters.
#' @param padding `"same"` keeps the size of the input, and `"valid"` does not pad.
#' @param batch_norm Normalise after each convolution.
#' @param max_pool The width of the max-pooling after each convolution; 1 for none.
#' @param pool_to Average what the convolutions leave into this many bins along each axis; 0 keeps
#'   every position.
#' @param layers The number of stacked recurrent layers.
#' @param patch How many consecutive steps are read at a time. A classifier's default keeps long
#'   series short enough to learn from.
#' @param pooling Whether the head sees the `"last"` state or the `"mean"` of all.
#' @return A list of class `climatorch_settings`.
#' @examples
#' net_mlp(hidden_units = c(64, 32))
#' net_lstm(hidden_units = 32, layers = 2)
#' @name nets
NULL

#' @rdname nets
#' @export
net_linear <- function() {
  new_settings("net_linear", list())
}

#' @rdname nets
#' @export
net_mlp <- function(hidden_units = NULL, dropout = NULL) {
  new_settings("net_mlp", as.list(environment()))
}

#' @rdname nets
#' @export
net_cnn <- function(
  filters = NULL,
  kernel_size = NULL,
  padding = NULL,
  batch_norm = NULL,
  max_pool = NULL,
  pool_to = NULL,
  hidden_units = NULL,
  dropout = NULL
) {
  new_settings("net_cnn", as.list(environment()))
}

recurrent_net <- function(maker) {
  function(hidden_units = NULL, layers = NULL, dropout = NULL, patch = NULL, pooling = NULL) {
    new_settings(maker, as.list(environment()))
  }
}

#' @rdname nets
#' @export
net_rnn <- recurrent_net("net_rnn")

#' @rdname nets
#' @export
net_lstm <- recurrent_net("net_lstm")

#' @rdname nets
#' @export
net_gru <- recurrent_net("net_gru")

#' Training options
#'
#' What is left as `NULL` takes the tuned default of the job, with two exceptions. Naming an
#' `optimizer` gives that optimiser plain: a constant rate, and no weight decay or momentum unless
#' asked for. Naming `epochs` without `stop_iter` trains exactly that many.
#'
#' @param optimizer `"adam"`, `"adamw"` or `"sgd"`.
#' @param learn_rate The rate or, under a schedule, its peak.
#' @param epochs The passes over the training rows or, with early stopping, their limit.
#' @param batch_size The rows in each step.
#' @param penalty Weight decay: decoupled for AdamW, an L2 penalty for the others.
#' @param momentum For SGD.
#' @param schedule `"constant"`, `"cosine"` or `"one_cycle"`.
#' @param stop_iter Stop after this many epochs without a better validation loss, and restore the
#'   best weights.
#' @param validation The share of the training rows kept for validation.
#' @param class_weights `"balanced"`, or a numeric vector named by class.
#' @param shuffle Whether each epoch takes the rows in a new order.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"mps"`. Both the network and the data go there.
#' @param checkpoint A folder in which training is saved as it goes. The same fit, after the same
#'   [set.seed()], resumes from it.
#' @return A list of class `climatorch_settings`.
#' @examples
#' train_options(optimizer = "sgd", learn_rate = 0.01, momentum = 0.9, epochs = 100)
#' @export
train_options <- function(
  optimizer = NULL,
  learn_rate = NULL,
  epochs = NULL,
  batch_size = NULL,
  penalty = NULL,
  momentum = NULL,
  schedule = NULL,
  stop_iter = NULL,
  validation = NULL,
  class_weights = NULL,
  shuffle = NULL,
  device = NULL,
  checkpoint = NULL
) {
  if (is.numeric(class_weights)) {
    class_weights <- as.list(class_weights)
  }
  new_settings("train_options", as.list(environment()))
}
