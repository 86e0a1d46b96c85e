#' @keywords internal
#' @importFrom rlang %||% .data :=
#' @section Options:
#' `options(climatorch.progress = TRUE)` or `FALSE` turns progress bars on or off. By default they
#' show in a console or terminal, and never while knitting.
#' @section Conditions:
#' Errors have the class `climatorch_error`, and one of `climatorch_input_error`,
#' `climatorch_setup_error`, `climatorch_training_error` and `climatorch_model_file_error`.
#' What was dropped or filled is reported once, as a message of class `climatorch_note`.
"_PACKAGE"

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics augment
#' @export
generics::augment

#' @importFrom ggplot2 autoplot
#' @export
ggplot2::autoplot

#' @importFrom generics forecast
#' @export
generics::forecast

#' @importFrom generics refit
#' @export
generics::refit
