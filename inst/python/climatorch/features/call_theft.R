# The calls to theft. R sources this file directly; Python sources it through rpy2.
# Its value is a function that returns `problem`, or else `library`, `names` and `values`.
local({
  # feasts reads the seasonal period from the class of the index.
  time_index <- function(position, months, seconds) {
    if (months == 1) {
      tsibble::make_yearmonth(2000, 1) + position
    } else if (months == 3) {
      tsibble::make_yearquarter(2000, 1) + position
    } else if (seconds > 0 && seconds %% 86400 == 0) {
      as.Date("2000-01-01") + position * seconds / 86400
    } else if (seconds > 0) {
      as.POSIXct("2000-01-01", tz = "UTC") + position * seconds
    } else {
      position
    }
  }

  # Some of tsfeatures' features draw random numbers.
  with_fixed_seed <- function(code) {
    before <- globalenv()$.Random.seed
    on.exit(
      if (is.null(before)) {
        rm(".Random.seed", envir = globalenv())
      } else {
        list2env(list(.Random.seed = before), globalenv())
        # Reloads the generator, whose state reticulate writes back when Python returns.
        sample.int(1, 0)
      }
    )
    set.seed(123)
    code
  }

  calculate <- function(series, ids, set, months, seconds) {
    long <- data.frame(id = rep(ids, lengths(series)), values = unlist(series))
    long$timepoint <- time_index(sequence(lengths(series)), months, seconds)
    table <- tsibble::as_tsibble(long, key = "id", index = "timepoint")
    # theft prints, rather than signals, the errors that it recovers from.
    settings <- options(show.error.messages = FALSE)
    on.exit(options(settings))
    result <- with_fixed_seed(suppressMessages(suppressWarnings(
      theft::calculate_features(
        table,
        sub("catch24", "catch22", set),
        catch24 = set == "catch24",
        warn = FALSE
      )
    )))
    data.frame(
      id = as.integer(result$id),
      names = if (set == "tsfel") sub("^0_", "", result$names) else result$names,
      values = as.numeric(result$values)
    )
  }

  # One awkward series makes theft fail for all, and changes how tsfeatures scales the others.
  calculate_each <- function(series, set, ...) {
    attempt <- function(ids) tryCatch(calculate(series[ids], ids, set, ...), error = \(e) NULL)
    together <- if (set != "tsfeatures") attempt(seq_along(series))
    if (is.null(together)) do.call(rbind, lapply(seq_along(series), attempt)) else together
  }

  describe_library <- function(set) {
    behind <- c(
      catch22 = "Rcatch22",
      catch24 = "Rcatch22",
      feasts = "feasts",
      tsfeatures = "tsfeatures"
    )
    packages <- c("theft", stats::na.omit(behind[set]))
    paste(packages, vapply(packages, getNamespaceVersion, ""), collapse = " with ")
  }

  function(values, lengths, set, months, seconds, columns) {
    if (!requireNamespace("theft", quietly = TRUE)) {
      return(list(problem = "absent"))
    }
    series <- unname(split(as.numeric(values), rep(seq_along(lengths), lengths)))
    if (length(columns)) {
      found <- calculate_each(series, set, months, seconds)
    } else {
      found <- tryCatch(calculate(series, 1L, set, months, seconds), error = identity)
      if (inherits(found, "error")) {
        return(list(problem = conditionMessage(found)))
      }
      columns <- unique(found$names)
    }
    table <- matrix(NA_real_, length(columns), length(series))
    known <- found[found$names %in% columns, ]
    table[cbind(match(known$names, columns), known$id)] <- known$values
    list(library = describe_library(set), names = columns, values = c(table))
  }
})
