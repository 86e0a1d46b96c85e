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
#' @param path NetCDF, GRIB, GeoTIFF or JPEG 2000 files, a Zarr store, or a pattern such as
#'   `"sst.*.nc"`. Files may divide the field by date, by variable or by ensemble member. For
#'   `write_field()`, one path.
#' @param variable One or more names. Needed where the files hold more than one. Of rasters,
#'   all are read by default.
#' @param lat The southern and northern edge of a box.
#' @param lon Its western and eastern edge, in either convention: `c(120, -70)` is the Pacific.
#' @param level One or more levels.
#' @param time A date, or the first and the last. A year or a month, such as `1997` or `"1997-12"`,
#'   counts as a whole.
#' @param lazy Leave the values in the files, which must then stay where they are.
#'   [fit_field_model()], its `predict()` method and [stream_features()] take such a field at any
#'   size. Other functions load it.
#' @param select A value along any other dimension, such as `list(month = 7)`. A dimension without
#'   values is counted from 1.
#' @param dates For rasters, the date of each file or of each band, or a file with one on each line.
#'   By default they are read from the bands' names or the files' names.
#' @param crs The coordinate reference system, such as `"EPSG:32633"`, where the data states none.
#' @param missing_codes Values that stand for missing, besides those that the files declare. Nothing
#'   is then guessed, and `numeric(0)` turns guessing off.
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
  lazy = FALSE,
  select = NULL,
  dates = NULL,
  crs = NULL,
  missing_codes = NULL
) {
  if (!is.character(path) || anyNA(path)) {
    abort_climatorch("`path` must be one or more file paths.")
  }
  require_extra("fields")
  path <- enc2utf8(path.expand(as.character(path)))
  if (isTRUE(lazy) || any(dir.exists(path))) {
    require_extra("dask")
  }
  if (!all(grepl("[.](nc4?|cdf|zarr/?|tiff?|jp2)$", path, ignore.case = TRUE))) {
    require_extra("grib")
  }
  select <- if (!is.null(select)) as.list(select)
  dates <- if (is.character(dates) && isTRUE(file.exists(dates))) normalizePath(dates) else dates
  reading <- compact(mget(names(formals(read_field))))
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
    ends <- values[c(1, length(values))]
    ends <- axis_labels(if (is.numeric(ends)) signif(ends, 7) else ends)
    ends <- paste(unique(ends), collapse = " to ")
    cat(sprintf("%-6s %6s  %s\n", x$dims[at], format(length(values), big.mark = ","), ends))
  }
  if (!is.null(x$projection)) {
    cat("crs    ", x$projection, "\n", sep = "")
  }
  calendar <- if (x$calendar != "standard") paste0(" The calendar is ", x$calendar, ".") else ""
  masked <- sprintf("%.0f%% of the values are masked.", 100 * mean(is.na(x$values)))
  cat(if (is_lazy(x)) "The values are read when needed." else masked, calendar, "\n", sep = "")
  invisible(x)
}
