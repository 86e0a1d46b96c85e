# Series in any of R's layouts, as the arguments that Python takes.

# Returns the `source` (`data`, `value`, `key`, `index`), the `constants` (the label and its like,
# each a column's name or a vector), and the `prototypes` of the columns that come back.
series_input <- function(data, value, key, index, constants, call) {
  if (stats::is.ts(data)) {
    ts_input(data, constants, call)
  } else if (is.data.frame(data)) {
    table_input(data, value, key, index, constants, call)
  } else {
    array_input(data, constants, call)
  }
}

table_input <- function(data, value, key, index, constants, call) {
  own <- tsibble_roles(data)
  data <- plain_table(data)
  key <- select_column(data, key, "key", call) %||% own$keys[1][length(own$keys) > 0]
  index <- select_column(data, index, "index", call) %||% own$index
  if (rlang::quo_is_null(constants$label) && length(other_keys <- setdiff(own$keys, key))) {
    constants$label <- rlang::quo(!!rlang::sym(other_keys[1]))
  }
  ids <- if (length(key)) data[[key]]
  roles <- compact(lapply(constants, evaluate_role, data = data, call = call, ids = ids))
  taken <- c(key, index, own$keys, unlist(lapply(roles, `[[`, "reads")))
  chosen <- select_columns(data, value, call)
  inputs <- if (length(chosen) == 1) chosen else setdiff(chosen %||% names(data), taken)
  table <- data[unique(c(key, index, inputs))]
  table <- table[!vapply(table, is.list, NA) | names(table) %in% c(chosen, key, index)]
  for (role in roles) {
    table[[role$name]] <- role$values
  }
  attr(table, "provenance") <- attr(data, "provenance")
  list(
    source = list(
      data = table,
      value = if (!is.null(chosen)) as.list(inputs),
      key = if (length(key)) key,
      index = index
    ),
    constants = lapply(roles, `[[`, "name"),
    prototypes = lapply(
      c(list(id = if (length(key)) data[[key]]), lapply(roles, `[[`, "values")),
      `[`,
      0
    )
  )
}

array_input <- function(data, constants, call) {
  ids <- if (is.list(data)) names(data) else rownames(data)
  by_id <- function(x) if (length(ids) && all(ids %in% names(x))) unname(x[ids]) else x
  values <- lapply(compact(lapply(constants, rlang::eval_tidy)), by_id)
  list(
    source = list(data = array_to_python(data, call)),
    constants = Map(column_to_python, values, names(values)),
    prototypes = lapply(values, `[`, 0)
  )
}

# A matrix has a series in each row, and an array is cases by channels by time.
array_to_python <- function(data, call) {
  if (is.numeric(data) && is.null(dim(data))) {
    data <- list(data)
  }
  parts <- if (is.list(data)) data else list(data)
  if (!length(parts) || !all(vapply(parts, function(x) is.numeric(x) || is.logical(x), NA))) {
    abort_climatorch(
      "The data must be a data frame, a ts, a numeric matrix or a list of numeric vectors.",
      call = call
    )
  }
  as_doubles <- function(x) array(as.double(x), dim(x) %||% length(x))
  ids <- (if (is.list(data)) names(data) else rownames(data)) %||% seq_len(NROW(data))
  values <- if (is.list(data)) unname(lapply(data, as_doubles)) else as_doubles(data)
  typed("series", values = values, ids = column_to_python(ids, "id"))
}

# Each column of a `ts` is a series, and a label has one value for each column.
ts_input <- function(data, constants, call) {
  table <- ts_table(data)
  per_row <- lapply(constants, function(role) {
    values <- rlang::eval_tidy(role)
    if (!is.null(values) && length(values) != NCOL(data)) {
      abort_climatorch(paste("Give one label for each of the", NCOL(data), "series."), call = call)
    }
    values[as.integer(table$key)]
  })
  table[names(compact(per_row))] <- compact(per_row)
  roles <- lapply(rlang::set_names(names(constants)), function(name) {
    rlang::quo(!!if (name %in% names(table)) name)
  })
  table_input(table, rlang::quo("value"), rlang::quo("key"), rlang::quo("index"), roles, call)
}

ts_table <- function(data) {
  table <- tibble::as_tibble(tsibble::as_tsibble(data))
  table$key <- if (stats::is.mts(data)) factor(table$key, colnames(data)) else 1L
  table
}

# New data for a fit that knows its own columns.
new_input <- function(fit, data, call) {
  data <- if (stats::is.ts(data)) ts_table(data) else data
  if (is.data.frame(data)) {
    needed_columns(plain_table(data), fit$columns)
  } else {
    array_to_python(data, call)
  }
}
