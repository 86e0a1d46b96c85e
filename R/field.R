# A field is an array with plain coordinates, and holds no Python object.

new_field <- function(plain) {
  plain$dims <- as.character(plain$dims)
  plain$shape <- if (is.null(plain$values)) as.integer(plain$shape)
  plain$coords <- lapply(plain$coords, function(x) if (is.data.frame(x)) x[[1]] else x)
  structure(plain, class = "climatorch_field")
}

is_lazy <- function(field) {
  !is.null(field$reading)
}

field_to_python <- function(field, call = rlang::caller_env()) {
  if (!inherits(field, "climatorch_field")) {
    abort_climatorch(
      paste0("Expected a field from read_field() or as_field(), not a ", class(field)[1], "."),
      call = call
    )
  }
  require_extra("fields")
  if (is_lazy(field)) {
    require_extra("dask")
  }
  plain <- unclass(field)
  plain$coords <- lapply(plain$coords, function(x) if (is.matrix(x)) x else tibble::tibble(x = x))
  typed("field", plain = to_python(plain))
}

forward_field <- function(.function, .field, ..., .call = rlang::caller_env()) {
  field <- field_to_python(.field, .call)
  call_python("fields.forward", `function` = .function, field = field, ..., .call = .call)
}

#' Read, crop and write gridded fields
#'
#' `read_field()` loads only what is selected. It finds the axes by their CF attributes or names,
#' masks land and fill values, orders the grid from south to north and west to east, and stamps
#' monthly steps on the first of the month. `write_field()` writes CF NetCDF.
#'
#' @param path NetCDF files, or a pattern such as `"sst.*.nc"`. Files may divide the field by date,
#'   by variable or by ensemble member. For `write_field()`, one path.
#' @param variable One or more names. Needed where the files hold more than one.
#' @param lat The southern and northern edge of a box.
#' @param lon Its western and eastern edge, in either convention: `c(120, -70)` is the Pacific.
#' @param level One or more levels.
#' @param time A date, or the first and the last. A year or a month, such as `1997` or `"1997-12"`,
#'   counts as a whole.
#' @param lazy Leave the values in the files, which must then stay where they are.
#'   [fit_field_model()], its `predict()` method and [stream_features()] take such a field at any
#'   size. Other functions load it.
#' @param field A field.
#' @return A field, which is plain data and survives [saveRDS()]. See [as_field()] for its methods.
#' @examplesIf interactive()
#' sst <- read_field("sst.mnmean.nc", "sst", lat = c(-40, 40), lon = c(120, -70))
#' write_field(crop_field(sst, time = "1997-12"), "december.nc")
#' @export
read_field <- function(
  path,
  variable = NULL,
  lat = NULL,
  lon = NULL,
  level = NULL,
  time = NULL,
  lazy = FALSE
) {
  if (!is.character(path) || anyNA(path)) {
    abort_climatorch("`path` must be one or more file paths.")
  }
  require_extra("fields")
  path <- enc2utf8(path.expand(as.character(path)))
  if (isTRUE(lazy) || any(dir.exists(path))) {
    require_extra("dask")
  }
  reading <- compact(mget(c("path", "variable", "lat", "lon", "level", "time", "lazy")))
  plain <- call_python("fields.forward", `function` = "read_field", !!!reading)
  if (lazy) {
    # The working folder may change before the values are read.
    reading$path <- file.path(normalizePath(dirname(path), "/", mustWork = FALSE), basename(path))
    plain$reading <- reading
  }
  new_field(plain)
}

#' @rdname read_field
#' @export
crop_field <- function(field, lat = NULL, lon = NULL, level = NULL, time = NULL) {
  plain <- forward_field("crop_field", field, lat = lat, lon = lon, level = level, time = time)
  new_field(plain)
}

#' @rdname read_field
#' @export
write_field <- function(field, path) {
  forward_field("write_field", field, path = file_path(path))
  invisible(field)
}

#' Fields from arrays, and back
#'
#' @param x For `as_field()`, a numeric array. Otherwise a field.
#' @param lat,lon,time,level,member,variable The coordinates along each axis. Those left out are
#'   taken from named `dimnames`. On a curvilinear grid, `lat` and `lon` are matrices, and their
#'   axes are `"y"` and `"x"`.
#' @param dims The order of the array's axes, such as `c("lon", "lat", "time")` from ncdf4. By
#'   default the names of its `dimnames`, or else member, time, variable, level, lat, lon.
#' @param name,units What the values are.
#' @param ... Not used.
#' @return `as_field()` gives a field, `as.array()` an array with named `dimnames`, and
#'   `as_tibble()` a row for each cell and time, with a column for each variable.
#' @examplesIf interactive()
#' months <- seq(as.Date("2000-01-01"), by = "month", length.out = 24)
#' as_field(array(rnorm(24 * 6), c(24, 2, 3)), time = months, lat = c(0, 5), lon = c(10, 15, 20))
#' @export
as_field <- function(
  x,
  lat = NULL,
  lon = NULL,
  time = NULL,
  level = NULL,
  member = NULL,
  variable = NULL,
  dims = names(dimnames(x)),
  name = "value",
  units = NULL
) {
  if (!is.array(x) || !is.numeric(x)) {
    abort_climatorch(paste0("`x` must be a numeric array, not a ", class(x)[1], "."))
  }
  coords <- compact(mget(c("lat", "lon", "time", "level", "member", "variable")))
  named <- compact(dimnames(x)[setdiff(names(dimnames(x)), c("", names(coords)))])
  plain <- list(
    values = if (is.double(x) && !is.object(x)) x else array(as.double(x), dim(x)),
    dims = as.list(dims),
    coords = c(coords, lapply(named, numbers_if_possible)),
    name = name,
    attrs = compact(list(units = units)),
    calendar = "standard"
  )
  built <- call_python("fields.build", field = field_to_python(new_field(plain)))
  new_field(built)
}

numbers_if_possible <- function(text) {
  numbers <- suppressWarnings(as.numeric(text))
  if (anyNA(numbers)) text else numbers
}

#' @rdname as_field
#' @export
as.array.climatorch_field <- function(x, ...) {
  x <- if (is_lazy(x)) crop_field(x) else x
  labels <- lapply(rlang::set_names(x$dims), function(dim) axis_labels(x$coords[[dim]]))
  array(replace(x$values, is.nan(x$values), NA), dim(x), labels)
}

axis_labels <- function(values) {
  if (inherits(values, "POSIXct")) format(values, "%Y-%m-%d %H:%M:%S") else as.character(values)
}

#' @export
dim.climatorch_field <- function(x) {
  dim(x$values) %||% x$shape
}

#' @rdname as_field
#' @exportS3Method tibble::as_tibble
as_tibble.climatorch_field <- function(x, ...) {
  others <- x$dims != "variable"
  values <- aperm(as.array(x), c(rev(which(others)), which(!others)))
  at <- tidyr::expand_grid(!!!lapply(rlang::set_names(dim(x), x$dims)[others], seq_len))
  places <- Map(function(dim, position) x$coords[[dim]][position] %||% position, names(at), at)
  if (is.matrix(x$coords$lat)) {
    places[c("lat", "lon")] <- lapply(x$coords[c("lat", "lon")], `[`, cbind(at$y, at$x))
  }
  columns <- matrix(values, nrow(at), dimnames = list(NULL, x$coords$variable %||% x$name))
  vctrs::vec_cbind(tibble::as_tibble(places), tibble::as_tibble(columns))
}

#' @export
print.climatorch_field <- function(x, ...) {
  units <- x$coords$units %||% x$attrs$units %||% ""
  names <- paste0(
    x$coords$variable %||% x$name,
    ifelse(nzchar(units), paste0(" (", units, ")"), "")
  )
  cat(sprintf("<climatorch field> %s: %s\n", toString(names), x$made_as))
  for (at in which(x$dims != "variable")) {
    values <- x$coords[[x$dims[at]]] %||% seq_len(dim(x)[at])
    ends <- paste(unique(axis_labels(values[c(1, length(values))])), collapse = " to ")
    cat(sprintf("%-6s %6s  %s\n", x$dims[at], format(length(values), big.mark = ","), ends))
  }
  calendar <- if (x$calendar != "standard") paste0(" The calendar is ", x$calendar, ".") else ""
  masked <- sprintf("%.0f%% of the values are masked.", 100 * mean(is.na(x$values)))
  cat(if (is_lazy(x)) "The values are read when needed." else masked, calendar, "\n", sep = "")
  invisible(x)
}
