# R's types as plain vectors, and back. reticulate's own conversion loses missing values, levels
# and time zones, so none of it is used for columns.

to_python <- function(x) {
  if (inherits(x, "python.builtin.object")) {
    x
  } else if (is.data.frame(x)) {
    # Python owns the list, so it can let go of the columns before the call returns.
    columns <- python_bridge(NULL)$new_columns()
    for (i in seq_along(x)) {
      column_to_python(x[[i]], names(x)[i], into = columns)
    }
    typed("table", columns = columns, provenance = attr(x, "provenance"))
  } else if (is.function(x)) {
    typed(
      "function",
      `function` = reticulate::r_to_py(function(values) as_numbers(x(c(values))), convert = TRUE),
      text = paste(deparse(x), collapse = "\n")
    )
  } else if (inherits(x, "climatorch_settings")) {
    typed("settings", maker = attr(x, "maker"), values = to_python(x[names(x)]))
  } else if (is.list(x) && !inherits(x, "climatorch_typed")) {
    lapply(x, to_python)
  } else {
    atomic_to_python(x)
  }
}

# reticulate would read a logical NA as TRUE, and an integer one as a large negative number.
as_numbers <- function(x) {
  if (is.logical(x) || is.integer(x)) as.double(x) else x
}

atomic_to_python <- function(x) {
  if (is.atomic(x) && !is.array(x) && !is.raw(x) && (is.object(x) || anyNA(x))) {
    typed("values", values = column_to_python(x, "values"))
  } else {
    x
  }
}

typed <- function(.type, ...) {
  structure(list(.type = .type, ...), class = c("climatorch_typed", "list"))
}

rows_worth_collecting <- 5e6

column_to_python <- function(x, name, into = NULL) {
  read <- python_bridge(NULL)$read_column
  column <- read(c(list(name = enc2utf8(name)), plain_column(x, name)), into)
  if (length(x) > rows_worth_collecting) {
    gc()
  }
  column
}

plain_column <- function(x, name) {
  x <- if (inherits(x, "POSIXlt")) as.POSIXct(x) else x
  column <- if (is.factor(x)) {
    x <- if (anyNA(levels(x))) factor(x, levels(x)) else x
    list(kind = "factor", values = as.integer(x), levels = as.list(enc2utf8(levels(x))))
  } else if (is.character(x) || inherits(x, c("Date", "POSIXct", period_classes))) {
    coded_column(x)
  } else {
    number_column(x, name)
  }
  dim(column$values) <- length(column$values)
  column
}

period_classes <- c("yearmonth", "yearquarter", "yearweek")

# Ids and times repeat, so codes take less room. Text is sorted as Python sorts it.
coded_column <- function(x) {
  bare <- unclass(x)
  # Where a sample repeats itself, it nearly always holds every value. Hashing all of them is slow.
  sampled <- bare[seq_len(length(x) %/% sample_step) * sample_step]
  distinct <- known_values(sampled)
  codes <- if (length(distinct) < length(sampled)) vctrs::vec_match(bare, distinct) else NA
  if (anyNA(codes)) {
    distinct <- known_values(bare)
    codes <- vctrs::vec_match(bare, distinct)
  }
  levels <- if (is.character(x)) {
    as.list(enc2utf8(unname(distinct)))
  } else if (inherits(x, "POSIXct")) {
    list(kind = "time", values = array(as.double(distinct)), zone = time_zone(x))
  } else {
    list(kind = "date", values = array(as.double(as.Date(vctrs::vec_restore(distinct, x)))))
  }
  list(kind = "factor", values = codes, levels = levels)
}

sample_step <- 101

known_values <- function(x) {
  distinct <- vctrs::vec_unique(x)
  sort(distinct[if (is.character(x)) !is.na(distinct) else is.finite(distinct)], method = "radix")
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
  if (anyNA(values)) {
    values[is.nan(values)] <- NA
  }
  levels <- vapply(column$levels, as.character, "", USE.NAMES = FALSE)
  switch(
    column$kind,
    number = values,
    integer = values,
    logical = as.logical(values),
    factor = structure(values, levels = levels, class = "factor"),
    text = levels[values],
    date = .Date(values),
    time = .POSIXct(values, if (nzchar(column$zone)) column$zone else "UTC")
  )
}

as_period <- function(dates, like) {
  switch(
    class(like)[1],
    yearmonth = tsibble::yearmonth(dates),
    yearquarter = tsibble::yearquarter(dates, attr(like, "fiscal_start")),
    yearweek = tsibble::yearweek(dates, attr(like, "week_start"))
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
  } else if (inherits(like, period_classes)) {
    as_period(x, like)
  } else if (inherits(like, "POSIXct")) {
    .POSIXct(as.double(as.POSIXct(x)), attr(like, "tzone"))
  } else if (is.numeric(like) && !is.object(like) && !inherits(x, c("Date", "POSIXt"))) {
    if (is.integer(like)) as.integer(x) else as.double(x)
  } else {
    x
  }
}
