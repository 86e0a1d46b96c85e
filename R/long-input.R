# Long tables for the forecaster and its helpers, where several columns may form the key.

long_table <- function(data, call) {
  if (stats::is.ts(data)) {
    table <- ts_table(data)
    return(if (stats::is.mts(data)) table else table[c("index", "value")])
  }
  if (!is.data.frame(data)) {
    abort_climatorch("The data must be a data frame, a tsibble or a ts.", call = call)
  }
  plain_table(data)
}

# Returns the `data`, and the names of its `index`, its `key` and, for a ts, its `value`.
long_input <- function(data, index, key, call) {
  own <- if (stats::is.ts(data)) {
    list(index = "index", keys = if (stats::is.mts(data)) "key", value = "value")
  } else {
    tsibble_roles(data)
  }
  data <- long_table(data, call)
  index <- select_column(data, index, "index", call) %||% own$index
  if (is.null(index)) {
    abort_climatorch("Name the time column with `index`.", call = call)
  }
  key <- select_columns(data, key, call) %||% own$keys
  list(data = data, index = index, key = if (length(key)) key, value = own$value)
}
