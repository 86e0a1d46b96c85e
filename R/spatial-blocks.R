#' Group places into spatial blocks
#'
#' Neighbours share their weather, so a test part of random series flatters a model. Pass the
#' blocks as `group` to hold neighbours out together.
#'
#' @param lon,lat Degrees east (-180 to 180, or 0 to 360) and north.
#' @param size_km The side of a block, by default 200 km. Blocks keep about this size at every
#'   latitude.
#' @return A character vector of block names. A place has the same block in any data set.
#' @examplesIf interactive()
#' spatial_blocks(c(-105.1, -105.0, -102.2), c(40.5, 40.6, 38.1))
#' @export
spatial_blocks <- function(lon, lat, size_km = NULL) {
  blocks <- forward_python(
    "spatial_blocks",
    lon = column_to_python(lon, "lon"),
    lat = column_to_python(lat, "lat"),
    size_km = size_km
  )
  blocks[[1]]
}
