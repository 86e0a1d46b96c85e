# Fields to and from terra's SpatRaster.

raster_field <- function(raster, time, call = rlang::caller_env()) {
  time <- time %||% raster_times(raster)
  layers <- if (length(time)) layer_variables(raster, time, call) else make.unique(names(raster))
  variables <- unique(layers)
  times <- sort(unique(time))
  slots <- if (length(time)) match(time, times) else 1
  values <- array(NA_real_, c(dim(raster)[1:2], max(slots) * length(variables)))
  positions <- slots + max(slots) * (match(layers, variables) - 1)
  values[, , positions] <- terra::as.array(raster)
  sizes <- c(y = nrow(raster), x = ncol(raster), time = max(slots), variable = length(variables))
  kept <- c(TRUE, TRUE, length(time) > 0, length(variables) > 1)
  units <- terra::units(raster)[match(variables, layers)]
  coords <- list(
    y = terra::yFromRow(raster, seq_len(nrow(raster))),
    x = terra::xFromCol(raster, seq_len(ncol(raster))),
    time = if (kept[3]) times,
    variable = if (kept[4]) variables,
    units = if (kept[4]) units
  )
  attrs <- list(crs = terra::crs(raster), units = if (kept[4]) "" else units)
  name <- if (kept[4]) "value" else variables
  values <- array(values, unname(sizes[kept]))
  array_field(values, compact(coords), names(sizes)[kept], name, attrs[nzchar(attrs)])
}

raster_times <- function(raster) {
  time <- terra::time(raster)
  if (anyNA(time)) {
    return(NULL)
  }
  switch(
    terra::timeInfo(raster)$step[1],
    years = as.Date(sprintf("%04d-01-01", time)),
    yearmonths = as.Date(sprintf("%04d-%02d-01", floor(time), round(time %% 1 * 12) + 1)),
    time
  )
}

# Layers that share a time must differ in their names.
layer_variables <- function(raster, time, call) {
  if (length(time) != terra::nlyr(raster)) {
    abort_climatorch("`time` must have a date for each layer.", call = call)
  }
  if (!anyDuplicated(time)) {
    name <- unique(terra::varnames(raster))
    return(rep(if (length(name) == 1 && nzchar(name)) name else "value", length(time)))
  }
  variables <- sub("_[0-9]+$", "", names(raster))
  if (anyDuplicated(data.frame(variables, time))) {
    abort_climatorch("Layers that have the same time need different names.", call = call)
  }
  variables
}

#' @rdname as_field
#' @export
as_raster <- function(x) {
  rlang::check_installed("terra")
  field_to_python(x)
  x <- if (is_lazy(x)) crop_field(x) else x
  n_dims <- length(x$dims)
  plane <- lapply(x$dims[n_dims - 0:1], function(dim) x$coords[[dim]])
  extent <- unlist(lapply(plane, axis_extent, call = rlang::current_env()))
  values <- aperm(unname(as.array(x)), c(n_dims - 1:0, rev(seq_len(n_dims - 2))))
  dim(values) <- c(rev(lengths(plane)), length(values) / prod(lengths(plane)))
  values <- values[order(-plane[[2]]), order(plane[[1]]), , drop = FALSE]
  crs <- x$attrs$crs %||% "EPSG:4326"
  raster <- terra::rast(values, extent = terra::ext(extent), crs = crs)
  others <- rlang::set_names(x$dims[seq_len(n_dims - 2)])
  layers <- tidyr::expand_grid(!!!lapply(others, function(dim) x$coords[[dim]]), .one = 1)
  labels <- layers[intersect(c("level", "member"), others)]
  labels <- c(list(layers[["variable"]] %||% x$name), labels)
  # terra ends the names of one variable's layers with their number.
  step <- if (!is.null(layers[["time"]])) list(match(layers$time, x$coords$time))
  names(raster) <- do.call(paste, c(unname(labels), step, sep = "_"))
  terra::varnames(raster) <- x$name
  units <- x$coords$units[match(layers[["variable"]], x$coords$variable)] %||% x$attrs$units
  terra::units(raster) <- units %||% ""
  if (inherits(layers[["time"]], c("Date", "POSIXct"))) {
    terra::time(raster) <- layers$time
  }
  raster
}

axis_extent <- function(centres, call) {
  step <- if (length(centres) > 1) diff(range(centres)) / (length(centres) - 1)
  if (is.null(step) || max(abs(abs(diff(centres)) - step)) > 0.01 * step) {
    abort_climatorch(
      c(
        "A SpatRaster needs evenly spaced rows and columns, and this field has none.",
        i = "Use `as_tibble()`, or average over tiles with `as_field(field_panel(x, boxes = 2))`."
      ),
      call = call
    )
  }
  range(centres) + c(-1, 1) * step / 2
}
