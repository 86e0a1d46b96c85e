#' Predict a class, an index, stations or a map from a gridded field
#'
#' Holds out the last part of the record, trains on the rest, and scores each lead beside
#' simple baselines. No target lies in both parts. The model takes anomalies itself, from the
#' training years. Lead 0 is downscaling, and `span` makes seasonal outlooks.
#'
#' @param field From [read_field()] or [as_field()]. Variables and levels become channels, and
#'   ensemble members more cases.
#' @param data The targets, joined to the field by date: one series; a column for each place; a long
#'   table, with `key`; or a field on any grid. Or the columns `lead_1`, `lead_2`, ... dated by
#'   origin. A `member` column gives each ensemble member its own. Gaps are allowed.
#' @param target The column to predict, or the name of a field's variable. It is not needed where
#'   there is no choice.
#' @param index The column of dates: by default a tsibble's index, or `date`, or `time`.
#' @param key In a long table, the column of places. Any `lat` and `lon` are their positions.
#' @param span For numbers: the target is the mean of so many steps, and a lead counts to the first.
#' @param non_negative By default, a number that was never negative in training is never predicted
#'   to be.
#' @param leads Counted in the field's time steps. By default those of the `lead_` columns, or 1:3.
#' @param window How many steps, up to the origin, a forecast needs. By default a network takes one,
#'   and `"auto"` uses up to 24 where it has them, and can forecast from one.
#' @param test The last share of the dates to hold out, or the first test date or year. 0 trains on
#'   everything.
#' @param folds Score on this many consecutive periods instead, each forecast by a model fitted on
#'   all that precedes it. They cover `test`, by default the last half. The fit is then trained on
#'   all of the data.
#' @param mode `"classification"` or `"regression"`. By default a numeric target gives regression.
#' @param model `"auto"`, which is linear in the field's leading patterns, and adds networks where
#'   held-out years favour them; [net_linear()], [net_mlp()] or [net_cnn()]; or your own torch
#'   module.
#' @inheritParams fit_classifier
#' @return A fit, which is plain data. `tidy(fit, "scores")` has the results by lead, and `glance()`
#'   those over all leads. Numbers add `"overall"`, `"by_place"`, `"terciles"` and
#'   `"tercile_reliability"`. See [predict.climatorch_field_model()], [predict_field()] and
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
  folds = NULL,
  key = NULL,
  span = NULL,
  non_negative = NULL
) {
  roles <- rlang::enquos(target = target, index = index, key = key)
  targets <- field_targets(data, roles, rlang::current_env())
  of_numbers <- compact(c(targets$settings, list(span = span, non_negative = non_negative)))
  if (length(of_numbers) && identical(mode, "classification")) {
    abort_climatorch("Several places, `span` and `non_negative` are for numbers, not classes.")
  }
  judged <- if (!length(of_numbers) && is.data.frame(data)) targets$labels
  described <- rlang::inject(fit_in_python(
    call_python("fields.estimator_for", labels = judged, mode = mode),
    data = field_to_python(field),
    label = targets$labels,
    leads = leads,
    window = window,
    test = if (!missing(test)) test,
    folds = folds,
    model = model,
    training = training,
    !!!of_numbers
  ))
  fit <- new_fit(described, user_code(model), targets$prototypes)
  fit$roles <- c(list(label = role_text(roles$target)), targets$columns)
  fit
}

#' @export
job_input.climatorch_field_model <- function(fit, data, call) {
  field_to_python(data, call)
}

# The labels for Python, with the settings that say how to read them.
field_targets <- function(data, roles, call) {
  if (inherits(data, "climatorch_field")) {
    name <- if (!rlang::quo_is_null(roles$target)) rlang::as_name(roles$target)
    return(list(labels = field_to_python(data), settings = list(target = name)))
  }
  if (!is.data.frame(data)) {
    abort_climatorch("`data` must be a field, or a data frame of targets and dates.", call = call)
  }
  table <- plain_table(data)
  known <- tsibble_roles(data)
  dates <- c(known$index, intersect(c("date", "time"), names(table)))
  index <- c(select_column(table, roles$index, "index", call), dates)[1]
  if (is.null(index)) {
    abort_climatorch("Name the column of dates with `index`.", call = call)
  }
  key <- c(select_column(table, roles$key, "key", call), setdiff(known$key, "member"))[1]
  key <- if (!anyNA(key)) key
  target <- evaluate_role(table, roles$target, call)
  positions <- if (!is.null(key)) grep("^(lat|lon)", names(table), TRUE, value = TRUE)
  is_kept <- is.null(target) | names(table) %in% c("member", key, positions)
  labels <- table[is_kept & !names(table) %in% c(index, "date")]
  name <- if (identical(target$name, "date")) "target" else target$name
  labels[name] <- list(target$values)[length(name)]
  list(
    labels = tibble::tibble(date = table[[index]], labels),
    settings = if (!is.null(key)) list(key = key, target = name),
    columns = list(index = index, key = key),
    prototypes = list(time = table[[index]][0])
  )
}

#' Forecast from a field
#'
#' @param object,x A fit from [fit_field_model()].
#' @param new_data A field that covers the grid of the fit; one month can be enough. For
#'   `augment()`, `NULL` gives the held-out forecasts with the truth.
#' @param type For classes, `"class"` or `"prob"`. By default both.
#' @param level For numbers, the share of values that the interval should cover: 0.9 by default.
#' @param terciles Add the chances of each place's and season's lower, middle and upper third.
#' @param wet For a target that is often zero, `.pred_wet` is the chance of more than this: 0 by
#'   default.
#' @param reference Where `new_data` is from a climate model: that model's historical run, on the
#'   fit's grid (see [regrid()]). Its bias is removed, and its change from that run is kept.
#' @inheritParams predict.climatorch_classifier
#' @return A tibble with a row for each `place`, if there are several, `origin` and `lead`: the
#'   `time` forecast, and `.pred_class` and `.pred_<level>`, or for a number `.pred`, `.pred_lower`,
#'   `.pred_upper` and any of `.pred_wet`, `.pred_below`, `.pred_normal` and `.pred_above`.
#' @export
predict.climatorch_field_model <- function(
  object,
  new_data,
  type = NULL,
  ...,
  level = NULL,
  terciles = NULL,
  wet = NULL,
  reference = NULL,
  module = NULL
) {
  rlang::check_dots_empty()
  options <- number_options(level, terciles, wet, reference)
  if (length(options) && object$estimator == "FieldClassifier") {
    abort_climatorch(paste0("`", names(options)[1], "` is for numbers, not classes."))
  }
  types <- if (object$estimator == "FieldClassifier") c("class", "prob") else "numeric"
  type <- if (!is.null(type)) rlang::arg_match0(type, types, "type")
  forecasts <- rlang::inject(
    predict_in_python(object, field_to_python(new_data), module, !!!options)
  )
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
  table <- if ("prediction" %in% names(table)) tidy_predictions(table, NULL, fit$label) else table
  is_outlook <- all(c("lat", ".pred_below") %in% names(table))
  if (is_outlook) tibble::new_tibble(table, class = "climatorch_outlook") else table
}

number_options <- function(level, terciles, wet, reference, call = rlang::caller_env()) {
  reference <- if (!is.null(reference)) field_to_python(reference, call)
  compact(list(level = level, terciles = terciles, wet = wet, reference = reference))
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

# The roles of a fit's own targets, to read others like them.
field_roles <- function(fit, target = rlang::quo(NULL), index = NULL) {
  key <- if (length(fit$key)) fit$key
  list(target = target, index = rlang::quo(!!index), key = rlang::quo(!!key))
}
