#' Fields from arrays, tables and rasters, and back
#'
#' @param x For `as_field()`: a numeric array; a matrix of times by cells, with a `lat` and a `lon`
#'   for each column; a table with the columns `lat` and `lon` (or `y` and `x`), any of `time`,
#'   `level` and `member`, and the variables; or terra's `SpatRaster`. Otherwise a field.
#' @param lat,lon,time,level,member,variable The coordinates along each axis. Those left out are
#'   taken from named `dimnames`. On a curvilinear grid, `lat` and `lon` are matrices, and their
#'   axes are `"y"` and `"x"`.
#' @param dims The order of the array's axes, such as `c("lon", "lat", "time")` from ncdf4. By
#'   default the names of its `dimnames`, or else member, time, variable, level, lat, lon.
#' @param name,units What the values are.
#' @inheritParams read_field
#' @param ... Not used.
#' @return `as_field()` gives a field, `as.array()` an array with named `dimnames`, and
#'   `as_tibble()` a row for each cell and time, with a column for each variable.
#'   `as_raster()` gives a `SpatRaster` with a layer for each map, and needs an evenly spaced grid.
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
  units = NULL,
  crs = NULL,
  missing_codes = NULL
) {
  require_extra("fields")
  options <- list(name = if (!missing(name)) name, units = units, crs = crs)
  coords <- compact(mget(c("lat", "lon", "time", "level", "member", "variable")))
  source <- if (is.data.frame(x)) {
    plain_table(x)
  } else if (inherits(x, "SpatRaster")) {
    field_to_python(raster_field(x, time))
  } else if (is.array(x) && is.numeric(x)) {
    field_to_python(array_field(x, coords, dims))
  } else {
    kinds <- "a numeric array, a data frame or a SpatRaster"
    abort_climatorch(paste0("`x` must be ", kinds, ", not a ", class(x)[1], "."))
  }
  new_field(call_python("fields.build", field = source, !!!options, missing_codes = missing_codes))
}

array_field <- function(x, coords, dims, name = "value", attrs = list()) {
  named <- compact(dimnames(x)[setdiff(names(dimnames(x)), c("", names(coords)))])
  plain <- list(
    values = if (is.double(x) && !is.object(x)) x else array(as.double(x), dim(x)),
    dims = as.list(dims),
    coords = c(coords, lapply(named, numbers_if_possible)),
    name = name,
    attrs = attrs,
    calendar = "standard"
  )
  new_field(plain)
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
