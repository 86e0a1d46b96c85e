#' Predict a class or an index from a gridded field
#'
#' Holds out the last part of the record, trains on the rest, and scores each lead beside
#' simple baselines. No target lies in both parts. The model takes anomalies itself, from the
#' training years.
#'
#' @param field From [read_field()] or [as_field()]. Variables and levels become channels, and
#'   ensemble members more cases.
#' @param data The labels, joined to the field by date: one series, or the columns `lead_1`,
#'   `lead_2`, ... dated by origin. A `member` column gives each ensemble member its own.
#' @param target The column to predict; not needed with `lead_` columns.
#' @param index The column of dates: by default a tsibble's index, or `date`, or `time`.
#' @param leads Counted in the field's time steps. By default those of the `lead_` columns, or 1:3.
#' @param window How many steps, up to the origin, a forecast needs. By default a network takes one,
#'   and `"auto"` uses up to 24 where it has them, and can forecast from one.
#' @param test The last share of the dates to hold out, or the first test date or year. 0 trains on
#'   everything.
#' @param folds Score on this many consecutive periods instead, each forecast by a model fitted on
#'   all that precedes it. They cover `test`, by default the last half. The fit is then trained on
#'   all of the data.
#' @param mode `"classification"` or `"regression"`. By default a numeric target gives regression.
#' @param model `"auto"`, which is a linear model of how the field's leading patterns evolve, and
#'   has no epochs; [net_linear()], [net_mlp()] or [net_cnn()]; or your own torch module.
#' @inheritParams fit_classifier
#' @return A fit, which is plain data. `tidy(fit, "scores")` has the results by lead, and `glance()`
#'   those over all leads. See [predict.climatorch_field_model()] and
#'   [autoplot.climatorch_field_model()].
#' @examplesIf interactive()
#' sst <- read_field("sst.mnmean.nc", "sst", lat = c(-40, 40), lon = c(120, -70))
#' nino <- box_mean(anomalies(sst, base = c(1961, 1990)), "nino3.4")
#' fit_field_model(sst, nino, target = enso_phase(nino34), leads = 1:3, test = "1998-01-01")
#' @export
fit_field_model <- function(
  field,
  data,
  target = NULL,
  index = NULL,
  leads = NULL,
  window = NULL,
  test = 0.2,
  mode = NULL,
  model = "auto",
  training = train_options(),
  folds = NULL
) {
  labels <- field_labels(data, rlang::enquo(target), rlang::enquo(index), rlang::current_env())
  field <- field_to_python(field)
  described <- fit_in_python(
    call_python("fields.estimator_for", labels = labels, mode = mode),
    data = field,
    label = labels,
    leads = leads,
    window = window,
    test = if (!missing(test)) test,
    folds = folds,
    model = model,
    training = training
  )
  fit <- new_fit(described, user_code(model), list(time = labels[["date"]][0]))
  dates <- select_column(plain_table(data), rlang::enquo(index), "index", rlang::current_env())
  fit$roles <- list(label = role_text(rlang::enquo(target)), index = dates)
  fit
}

#' @export
job_input.climatorch_field_model <- function(fit, data, call) {
  field_to_python(data, call)
}

field_labels <- function(data, target, index, call) {
  if (!is.data.frame(data)) {
    abort_climatorch("`data` must be a data frame of labels and their dates.", call = call)
  }
  table <- plain_table(data)
  dates <- c(tsibble_roles(data)$index, intersect(c("date", "time"), names(table)))
  index <- c(select_column(table, index, "index", call), dates)[1]
  if (is.null(index)) {
    abort_climatorch("Name the column of dates with `index`.", call = call)
  }
  target <- evaluate_role(table, target, call)
  labels <- table[
    !names(table) %in% c(index, "date") & (is.null(target) | names(table) == "member")
  ]
  if (!is.null(target)) {
    labels[[if (target$name == "date") "target" else target$name]] <- target$values
  }
  tibble::tibble(date = table[[index]], labels)
}

#' Forecast from a field
#'
#' @param object,x A fit from [fit_field_model()].
#' @param new_data A field that covers the grid of the fit; one month can be enough. For
#'   `augment()`, `NULL` gives the held-out forecasts with the truth.
#' @param type For classes, `"class"` or `"prob"`. By default both.
#' @inheritParams predict.climatorch_classifier
#' @return A tibble with a row for each `origin` and `lead`: the `time` forecast, and `.pred_class`
#'   and `.pred_<level>`, or `.pred` for a number.
#' @export
predict.climatorch_field_model <- function(object, new_data, type = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  types <- if (object$estimator == "FieldClassifier") c("class", "prob") else "numeric"
  type <- if (!is.null(type)) rlang::arg_match0(type, types, "type")
  forecasts <- predict_in_python(object, field_to_python(new_data), module)
  at <- match("prediction", names(forecasts))
  columns <- switch(type %||% "all", class = seq_len(at), prob = -at, TRUE)
  tidy_field_forecasts(forecasts, object)[columns]
}

#' @rdname predict.climatorch_field_model
#' @export
augment.climatorch_field_model <- function(x, new_data = NULL, ..., module = NULL) {
  rlang::check_dots_empty()
  if (is.null(new_data)) {
    tidy_field_forecasts(fit_table(x, "predictions"), x)
  } else {
    stats::predict(x, new_data, module = module)
  }
}

tidy_field_forecasts <- function(table, fit) {
  if (inherits(fit$prototypes$time, period_classes)) {
    table[c("origin", "time")] <- lapply(table[c("origin", "time")], restore, fit$prototypes$time)
  }
  tidy_predictions(table, NULL, fit$label)
}

#' @export
print.climatorch_field_model <- function(x, ...) {
  shown <- x
  if (!is.null(scores <- x$tables$scores)) {
    scores$model <- paste0("lead ", scores$lead, " ", format(scores$model))
    shown$tables$scores <- scores[order(scores$lead), ]
  }
  print.climatorch_fit(shown)
  invisible(x)
}
