# R's types as plain vectors, and back. reticulate's own conversion loses missing values, levels
# and time zones, so none of it is used for columns.

to_python <- function(x) {
  if (inherits(x, "python.builtin.object")) {
    x
  } else if (is.data.frame(x)) {
    columns <- unname(Map(column_to_python, x, names(x)))
    typed("table", columns = columns, provenance = attr(x, "provenance"))
  } else if (is.function(x)) {
    typed("function", `function` = function(values) x(as.vector(values)))
  } else if (inherits(x, "climatorch_settings")) {
    typed("settings", maker = attr(x, "maker"), values = to_python(x[names(x)]))
  } else if (is.list(x) && !inherits(x, "climatorch_typed")) {
    lapply(x, to_python)
  } else {
    atomic_to_python(x)
  }
}

atomic_to_python <- function(x) {
  if (is.atomic(x) && !is.array(x) && !is.raw(x) && (is.object(x) || anyNA(x))) {
    typed("values", values = vector_to_python(x, "values"))
  } else {
    x
  }
}

typed <- function(.type, ...) {
  structure(list(.type = .type, ...), class = c("climatorch_typed", "list"))
}

vector_to_python <- function(x, name) {
  typed("vector", column = column_to_python(x, name))
}

column_to_python <- function(x, name) {
  if (inherits(x, c("yearmonth", "yearquarter", "yearweek", "yearmon", "yearqtr"))) {
    x <- as.Date(x)
  }
  column <- if (is.character(x)) {
    # Sorted as Python sorts text, whatever the locale.
    levels <- sort(vctrs::vec_unique(x), method = "radix")
    list(kind = "factor", values = vctrs::vec_match(x, levels), levels = as.list(enc2utf8(levels)))
  } else if (is.factor(x)) {
    x <- if (anyNA(levels(x))) factor(x, levels(x)) else x
    list(kind = "factor", values = as.integer(x), levels = as.list(enc2utf8(levels(x))))
  } else if (inherits(x, "POSIXt")) {
    list(kind = "time", values = as.double(x), zone = time_zone(x))
  } else if (inherits(x, "Date")) {
    list(kind = "date", values = as.double(x))
  } else {
    number_column(x, name)
  }
  dim(column$values) <- length(column$values)
  c(list(name = enc2utf8(name)), column)
}

number_column <- function(x, name) {
  if (is.list(x) || is.complex(x) || NCOL(x) != 1) {
    abort_climatorch(
      paste0("Column '", name, "' must be a plain vector, not of class ", class(x)[1], "."),
      call = NULL
    )
  }
  if (is.logical(x) || is.integer(x)) {
    list(kind = typeof(x), values = as.integer(x))
  } else {
    list(kind = "number", values = as.double(x))
  }
}

time_zone <- function(x) {
  zones <- c(attr(x, "tzone")[1], Sys.getenv("TZ"))
  if (any(nzchar(zones))) {
    return(zones[nzchar(zones)][1])
  }
  system_zone <- suppressWarnings(Sys.timezone())
  if (is.na(system_zone)) "UTC" else system_zone
}

from_python <- function(x) {
  if (!is.list(x)) {
    x
  } else if (identical(x[[".type"]], "table")) {
    names <- vapply(x$columns, function(column) as.character(column$name), "")
    tibble::new_tibble(
      rlang::set_names(lapply(x$columns, column_from_python), names),
      nrow = x$n_rows
    )
  } else {
    lapply(x, from_python)
  }
}

column_from_python <- function(column) {
  values <- as.vector(column$values)
  levels <- vapply(column$levels, as.character, "", USE.NAMES = FALSE)
  switch(
    column$kind,
    number = replace(values, is.nan(values), NA),
    integer = values,
    logical = as.logical(values),
    factor = structure(values, levels = levels, class = "factor"),
    text = levels[values],
    date = .Date(values),
    time = .POSIXct(values, if (nzchar(column$zone)) column$zone else "UTC")
  )
}

# Gives a column that went to Python the class of the one that it came from.
restore <- function(x, like) {
  if (is.null(like)) {
    x
  } else if (is.factor(like)) {
    factor(as.character(x), levels(like), ordered = is.ordered(like))
  } else if (is.character(like) && !inherits(x, c("Date", "POSIXt"))) {
    as.character(x)
  } else if (inherits(like, c("yearmonth", "yearquarter", "yearweek"))) {
    vctrs::vec_cast(x, like)
  } else if (inherits(like, "POSIXct")) {
    .POSIXct(as.double(as.POSIXct(x)), attr(like, "tzone"))
  } else if (is.numeric(like) && !is.object(like)) {
    if (is.integer(like)) as.integer(x) else as.double(x)
  } else {
    x
  }
}
