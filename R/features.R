#' Compute the features of time series
#'
#' Inner gaps are interpolated first, and what is undefined for a series is `NA`. Both are reported
#' once, and kept in the result's `notes` attribute.
#'
#' @param data A tsibble, a long data frame, a `ts`, a matrix with a series in each row, an array
#'   of cases by channels by time, or a list of numeric vectors. Lengths may differ.
#' @param value <[`tidy-select`][tidyr::tidyr_tidy_select]> The measured columns. May be left out
#'   where only one numeric column has no other role.
#' @param key,index The columns of the series' id and of the time. A tsibble brings its own.
#' @param label The class of each series: a column, an expression of columns or, for a matrix or
#'   list, a vector. As in theft, a tsibble's second key is the label.
#' @param sets Any of `"catch22"`, `"catch24"`, `"kats"`, `"tsfel"` and `"tsfresh"` and, where
#'   theft is installed, `"feasts"`, `"tsfeatures"`, `"quantiles"`, `"moments"` and `"hctsa"`. By
#'   default catch22, Kats and TSFEL. `NULL` computes only `features`.
#' @param z_score Standardise each series first, so that only its shape counts.
#' @param period The seasonal period of the Kats features. By default the steps in a year for
#'   monthly or quarterly data, in a day for sub-daily data, and otherwise 7.
#' @param features A named list of your own functions. Each takes a numeric vector and returns one
#'   number.
#' @param engine `"theft"` has `theft::calculate_features()` compute catch22 and TSFEL too, and
#'   Kats where the Python in use has it.
#' @param keep <[`tidy-select`][tidyr::tidyr_tidy_select]> Columns with one value for each series,
#'   such as a state or coordinates, to carry along for `fit_classifier(group = )`.
#' @param n_jobs Worker processes. By default all cores, once the job is large enough to repay them.
#' @param missing_codes The values that mean "missing"; `numeric(0)` for none. By default customary
#'   codes, such as -9999 and 999.9, are found where they stand far outside the other values.
#' @param cluster The address of a Dask scheduler, such as `"tcp://host:8786"`, or a Dask client
#'   from reticulate. Its workers do the work, with the same results. They need the Python package,
#'   in this version. Functions written in R never run there.
#' @return `extract_features()` returns theft's long `feature_calculations` data frame: `id`,
#'   `group` (the label, if any), `feature_set`, `names` and `values`. With several variables,
#'   `names` starts with the variable. `widen_features()` returns a tibble with one row for each
#'   series, and columns named `<set>_<name>`.
#' @seealso [list_features()] for what each feature means.
#' @examplesIf interactive()
#' features <- extract_features(
#'   colorado_rain,
#'   value = rain_mm, key = station, index = month, label = terrain, z_score = TRUE
#' )
#' widen_features(features)
#' @export
extract_features <- function(
  data,
  value = NULL,
  key = NULL,
  index = NULL,
  label = NULL,
  sets,
  z_score = FALSE,
  period = NULL,
  features = NULL,
  engine = "python",
  keep = NULL,
  n_jobs = NULL,
  cluster = NULL,
  missing_codes = NULL
) {
  call <- rlang::current_env()
  kept <- if (is.data.frame(data)) select_columns(plain_table(data), rlang::enquo(keep), call)
  carried <- rlang::quos(!!!rlang::set_names(kept %||% list(), sprintf("keep:%s", kept)))
  constants <- c(list(label = rlang::enquo(label)), carried)
  input <- series_input(
    data,
    rlang::enquo(value),
    rlang::enquo(key),
    rlang::enquo(index),
    constants,
    call
  )
  require_index(input, call)
  result <- call_python(
    "features.extract",
    !!!input$source,
    constants = input$constants,
    sets = if (!missing(sets)) chosen_sets(sets),
    z_score = z_score,
    period = period,
    features = features,
    engine = engine,
    n_jobs = n_jobs,
    missing_codes = missing_codes,
    cluster = dask_cluster(cluster)
  )
  long_features(result, input$prototypes)
}

require_index <- function(input, call) {
  if (is.data.frame(input$source$data) && is.null(input$source$index)) {
    abort_climatorch(
      c(
        "Name the time column with `index`.",
        i = "For a table with a series in each row, use `as.matrix()`."
      ),
      call = call
    )
  }
}

chosen_sets <- function(sets) {
  if ("tsfresh" %in% tolower(sets)) {
    require_extra("tsfresh")
  }
  as.list(sets)
}

theft_spellings <- c(kats = "Kats", tsfel = "TSFEL", user = "User")
theft_columns <- c("id", "group", "feature_set", "names", "values")

long_features <- function(result, prototypes) {
  series <- result$series
  series[] <- Map(restore, series, prototypes[names(series)])
  kept <- startsWith(names(series), "keep:")
  names(series)[names(series) == "label"] <- "group"
  names(series)[kept] <- make.unique(c(theft_columns, substring(names(series)[kept], 6)))[-(1:5)]
  sets <- sub("_.*", "", result$columns)
  features <- tibble::tibble(
    feature_set = unname(dplyr::coalesce(theft_spellings[sets], sets)),
    names = sub("^[^_]*_", "", result$columns)
  )
  long <- tidyr::expand_grid(features, series)
  long$values <- replace(c(result$values), is.nan(result$values), NA)
  structure(
    as.data.frame(dplyr::relocate(long, tidyselect::any_of(theft_columns))),
    class = c("feature_calculations", "data.frame"),
    provenance = result$provenance,
    notes = result$notes
  )
}

#' @param x The result of `extract_features()` or of `theft::calculate_features()`.
#' @param complete Leave out the features that are constant, or missing for any series, as
#'   `prcomp()` and most other methods need.
#' @rdname extract_features
#' @export
widen_features <- function(x, complete = FALSE) {
  if (!is_long_features(x)) {
    abort_climatorch("`x` must have the columns 'id', 'feature_set', 'names' and 'values'.")
  }
  long <- plain_table(x)
  long$names <- paste0(tolower(long$feature_set), "_", long$names)
  if (repeated <- anyDuplicated(vctrs::vec_group_id(long[c("id", "names")]))) {
    abort_climatorch(paste0(
      "Series '",
      long$id[repeated],
      "' has more than one value of '",
      long$names[repeated],
      "'."
    ))
  }
  long$feature_set <- NULL
  wide <- tidyr::pivot_wider(long, names_from = "names", values_from = "values")
  if (complete) {
    is_usable <- \(values) all(is.finite(values)) && stats::sd(values) > 0
    wide[Filter(\(name) !isTRUE(is_usable(wide[[name]])), unique(long$names))] <- NULL
  }
  attr(wide, "provenance") <- attr(x, "provenance")
  wide
}

is_long_features <- function(x) {
  is.data.frame(x) && all(setdiff(theft_columns, "group") %in% names(x))
}

#' List the features and their meanings
#'
#' @param sets The sets to list. By default, every installed set that Python computes.
#' @return A tibble of `set`, `name`, `column` (its name in a wide table) and `meaning`.
#' @examplesIf interactive()
#' list_features("catch22")
#' @export
list_features <- function(sets = NULL) {
  forward_python("list_features", sets = chosen_sets(sets))
}
