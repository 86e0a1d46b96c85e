#' Write the features of more series than memory holds
#'
#' Reads every cell of a field, or every series of a Parquet data set, one chunk at a time, and
#' writes each chunk's features to a Parquet file. Call it again after a run has stopped, and it
#' computes only the chunks that are missing.
#'
#' @param source A field, best from `read_field(lazy = TRUE)`, or the path of NetCDF files, of a
#'   Zarr store, or of a Parquet file or folder that holds a long table.
#' @param path A folder, which `arrow::open_dataset()` then reads as one table with a row for each
#'   series.
#' @param value,key,index Column names, as strings. Parquet needs all three. For NetCDF or Zarr,
#'   `value` chooses the variables.
#' @param features A named list of your own functions, which rules out `cluster`.
#' @param chunk_size The most series in a chunk. By default as many as hold 2 million values, up to
#'   5,000.
#' @inheritParams extract_features
#' @return A tibble with a row for each chunk: its `file` (`NA` if it has no series), `n_series`,
#'   and whether it was `resumed` from an earlier run.
#' @examplesIf interactive()
#' stream_features("rain.*.nc", "rain_features", sets = "catch22")
#' @export
stream_features <- function(
  source,
  path,
  sets,
  z_score = FALSE,
  period = NULL,
  features = NULL,
  value = NULL,
  key = NULL,
  index = NULL,
  chunk_size = NULL,
  n_jobs = NULL,
  cluster = NULL,
  missing_codes = NULL
) {
  require_extra("dask")
  require_extra("fields")
  is_field <- inherits(source, "climatorch_field")
  call_python(
    "fields.forward",
    `function` = "stream_features",
    source = if (is_field) field_to_python(source) else source,
    path = file_path(path),
    sets = if (!missing(sets)) chosen_sets(sets),
    z_score = z_score,
    period = period,
    features = features,
    value = value,
    key = key,
    index = index,
    chunk_size = chunk_size,
    n_jobs = n_jobs,
    cluster = cluster,
    missing_codes = missing_codes
  )
}
