#' Take a raster's series at points or within polygons
#'
#' @param field From [read_field()]. A lazy one is read only where the points are.
#' @param points A data frame with `lon` and `lat`, or `x` and `y`, or a `geometry` in WKT; an sf
#'   object; or terra's `SpatVector`. The columns `from` and `to`, or `start_date` and `end_date`,
#'   give each row its own dates, both included.
#' @param crs That of the points. By default their own, and otherwise degrees.
#' @return A long tibble for [fit_classifier()]: `sample`, which numbers the series, the points' own
#'   columns, `time`, and a column for each variable. Polygons give a series for each cell, and add
#'   `polygon`, to be given as the `group`.
#' @examplesIf interactive()
#' sample_field(read_field("ndvi_*.tif"), read.csv("points.csv"))
#' @export
sample_field <- function(field, points, crs = NULL) {
  sites <- site_table(points, crs)
  forward_field("sample_field", field, points = sites$table, crs = sites$crs)
}

site_table <- function(points, crs, call = rlang::caller_env()) {
  if (inherits(points, c("sf", "SpatVector"))) {
    rlang::check_installed("terra", "to read shapes.", call = call)
    points <- if (inherits(points, "sf")) terra::vect(points) else points
    own <- terra::crs(points)
    table <- terra::as.data.frame(points, geom = "WKT")
    return(list(table = table, crs = crs %||% own[nzchar(own)]))
  }
  if (!is.null(points) && !is.data.frame(points)) {
    abort_climatorch("The points must be a data frame, sf or a SpatVector.", call = call)
  }
  list(table = points, crs = crs)
}

#' Predict a map
#'
#' Applies a classifier or a regressor of series to every pixel of a raster, or an image classifier
#' to overlapping tiles of a scene, and writes the map. Called again after a run has stopped, it
#' goes on from there.
#'
#' @param fit A fit.
#' @param field From [read_field()]. With `lazy` it may have any size.
#' @param path `"map.tif"` gives a Cloud Optimized GeoTIFF, with the probabilities in
#'   `"map_probabilities.tif"`. `"map.nc"` gives one NetCDF file.
#' @param time The first and last date to use, where the field has more than the model reads.
#' @param bands The field's names for the model's variables, in the model's order. By default they
#'   are matched by name.
#' @param scale What to multiply the values by. By default a factor of 10,000 either way is found.
#' @param tile For an image model, the side of a tile in pixels. By default that of its training
#'   images.
#' @param reference A random sample of points, as for [sample_field()], with their true class in
#'   `label` or in the column that the fit had.
#' @param crs That of `reference`.
#' @param cluster A Dask scheduler's address. Its workers read and predict the chunks.
#' @inheritParams predict.climatorch_classifier
#' @return A map, which `autoplot()` draws. `tidy()` has each class's `pixels` and `mapped_km2`.
#'   With `reference` it adds the corrected `area_km2`, `precision` and `recall`, and `glance()` the
#'   `accuracy`, each with a 95% interval (Olofsson et al. 2014).
#' @examplesIf interactive()
#' cube <- read_field("ndvi_*.tif")
#' series <- sample_field(cube, read.csv("points.csv"))
#' fit <- fit_classifier(series, ndvi, sample, time, label)
#' autoplot(predict_map(fit, cube, "map.tif"))
#' @export
predict_map <- function(
  fit,
  field,
  path,
  time = NULL,
  bands = NULL,
  scale = NULL,
  tile = NULL,
  reference = NULL,
  crs = NULL,
  cluster = NULL,
  module = NULL
) {
  require_fit(fit)
  sites <- site_table(reference, crs)
  map <- call_python(
    "fits.predict_map",
    fit = fit_to_python(fit, module),
    field = field_to_python(field),
    path = file_path(path),
    time = time,
    bands = bands,
    scale = scale,
    tile = tile,
    reference = sites$table,
    crs = sites$crs,
    cluster = cluster
  )
  structure(map, class = "climatorch_map")
}

#' @export
print.climatorch_map <- function(x, ...) {
  cat(sprintf("<climatorch map> of %s, in '%s'\n", x$name, x$path))
  if (nrow(x$accuracy)) {
    cat(do.call(sprintf, c("Accuracy %.3f [%.3f, %.3f], from %d points\n", unname(x$accuracy))))
  }
  if (nrow(x$classes)) {
    print(x$classes[grep("^(class|pixels|mapped|area)", names(x$classes))])
  }
  invisible(x)
}

#' @export
tidy.climatorch_map <- function(x, ...) {
  x$classes
}

#' @export
glance.climatorch_map <- function(x, ...) {
  x$accuracy
}

#' @export
autoplot.climatorch_map <- function(object, ...) {
  rlang::check_dots_empty()
  is_in_metres <- object$units == "m"
  axes <- lapply(object[c("y", "x")], \(axis) c(axis) / if (is_in_metres) 1000 else 1)
  pixels <- tibble::tibble(expand.grid(axes), value = c(object$values))
  classes <- object$classes[!is.na(object$classes$code), ]
  shading <- ggplot2::scale_fill_viridis_c(na.value = NA)
  if (nrow(classes)) {
    pixels$value <- factor(pixels$value, classes$code, classes$class)
    colours <- rlang::set_names(classes$colour, classes$class)
    shading <- ggplot2::scale_fill_manual(values = colours, na.translate = FALSE)
  }
  is_even <- all(vapply(axes, \(axis) all(abs(diff(axis, 1, 2)) < 1e-6 * diff(range(axis))), NA))
  units <- paste0(c("East", "North"), " (", if (is_in_metres) "km" else object$units, ")")
  ggplot2::ggplot(pixels, ggplot2::aes(.data$x, .data$y, fill = .data$value)) +
    (if (is_even) ggplot2::geom_raster else ggplot2::geom_tile)(na.rm = TRUE) +
    shading +
    ggplot2::coord_equal(expand = FALSE) +
    ggplot2::labs(x = units[1], y = units[2], fill = object$name) +
    ggplot2::theme_minimal()
}
