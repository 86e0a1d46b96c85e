# Finding the columns that the user's arguments name.

plain_table <- function(data) {
  table <- tibble::new_tibble(lapply(data, identity), nrow = nrow(data))
  attr(table, "provenance") <- attr(data, "provenance")
  table
}

select_columns <- function(data, selection, call) {
  if (rlang::quo_is_null(selection)) {
    return(NULL)
  }
  rlang::try_fetch(
    names(tidyselect::eval_select(selection, data, allow_rename = FALSE, error_call = call)),
    error = function(error) abort_selection(error, data, call)
  )
}

select_column <- function(data, selection, argument, call) {
  name <- select_columns(data, selection, call)
  if (!is.null(name) && length(name) != 1) {
    abort_climatorch(
      paste0("`", argument, "` must name one column, not ", length(name), "."),
      call = call
    )
  }
  name
}

abort_selection <- function(error, data, call) {
  shown <- paste0("'", names(data)[seq_len(min(12, ncol(data)))], "'", collapse = ", ")
  abort_climatorch(
    c(
      rlang::cnd_message(error),
      i = paste0("The columns are ", shown, if (ncol(data) > 12) ", ...", ".")
    ),
    call = call
  )
}

# A label or group is a column, an expression of columns, or a vector named by the `ids`. Returns
# its name and values, and the columns that it reads, which must not become inputs.
evaluate_role <- function(data, role, call, ids = NULL) {
  values <- rlang::try_fetch(
    rlang::eval_tidy(role, data),
    error = function(error) abort_selection(error, data, call)
  )
  if (is.null(values)) {
    return(NULL)
  }
  name <- if (rlang::quo_is_symbol(role)) rlang::as_name(role) else rlang::as_label(role)
  if (rlang::is_string(values) && values %in% names(data)) {
    return(list(name = values, values = data[[values]], reads = values))
  }
  is_by_id <- !name %in% names(data) && !anyDuplicated(names(values)) && length(names(values))
  if (is_by_id && any(ids %in% names(values))) {
    values <- unname(values[as.character(ids)])
  }
  if (!rlang::is_vector(values) || length(values) != nrow(data)) {
    abort_climatorch(
      paste0("`", name, "` must be a column, or have one value for each of ", nrow(data), " rows."),
      call = call
    )
  }
  list(name = name, values = values, reads = c(name, all.vars(role)))
}

# A tsibble brings its key and index. As in theft, a second key is the label.
tsibble_roles <- function(data) {
  if (!inherits(data, "tbl_ts")) {
    return(list())
  }
  list(keys = tsibble::key_vars(data), index = tsibble::index_var(data))
}

# Only the columns that are needed cross to Python; all do if one is absent, for the error to list.
needed_columns <- function(data, needed) {
  if (all(needed %in% names(data))) {
    data[names(data) %in% needed]
  } else {
    data[!vapply(data, is.list, NA)]
  }
}
