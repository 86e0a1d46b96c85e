#' Anomalies of a field
#'
#' Subtracts each cell's mean for the calendar month or, for finer steps, its mean for the hour of
#' the day and a smooth annual cycle. [fit_field_model()] centres them anew
#' where the base period reaches into its test years.
#'
#' @inheritParams read_field
#' @param base The first and last year of the mean. By default the whole record.
#' @param detrend Also remove each cell's linear trend over the whole record.
#' @param reference The field that gives the mean and the trend, for a `field` too short to give
#'   its own, such as one new month. The result is on its grid.
#' @return A field.
#' @examplesIf interactive()
#' read_field("sst.mnmean.nc", "sst") |> anomalies(base = c(1961, 1990))
#' @export
anomalies <- function(field, base = NULL, detrend = FALSE, reference = NULL) {
  reference <- if (!is.null(reference)) field_to_python(reference)
  plain <- forward_field("anomalies", field, base = base, detrend = detrend, reference = reference)
  new_field(plain)
}

#' Series from a field
#'
#' `box_mean()` is the area-weighted mean of the cells that have a value. `field_panel()` gives a
#' series for each cell or box, in the long layout that [fit_classifier()] and
#' [fit_forecaster()] take.
#'
#' @inheritParams read_field
#' @param region `"nino3.4"`, `"nino3"`, `"nino4"` or `"nino1+2"`, in place of `lat` and `lon`.
#' @param boxes Average over tiles of this many degrees, over named regions, or over a named list
#'   of `list(lat = , lon = )`. By default each cell that is not masked is a series.
#' @return A tibble. `box_mean()` has `date` and the mean, named after the region (`nino34`) or
#'   else the variable. `field_panel()` has `cell`, `lat` and `lon` (or `box`), `time`, and a column
#'   for each variable.
#' @examplesIf interactive()
#' sst <- anomalies(read_field("sst.mnmean.nc", "sst"), base = c(1961, 1990))
#' box_mean(sst, "nino3.4")
#' field_panel(sst, boxes = 20)
#' @export
box_mean <- function(field, region = NULL, lat = NULL, lon = NULL) {
  forward_field("box_mean", field, region = region, lat = lat, lon = lon)
}

#' @rdname box_mean
#' @export
field_panel <- function(field, boxes = NULL) {
  forward_field("field_panel", field, boxes = boxes)
}

#' ENSO phases from an index
#'
#' @param index Monthly anomalies, such as Nino 3.4.
#' @param threshold A phase begins at this distance from zero, by default 0.5.
#' @param months Class the mean of this many months, ending in each month. By default 1.
#' @param centred Centre that mean, as NOAA's ONI does. A label then holds later months, which
#'   flatters persistence and lets the last training labels see into a test period.
#' @param date The month of each value. Without it, the values must be consecutive months.
#' @return A factor with the levels `La Nina`, `Neutral` and `El Nino`.
#' @examplesIf interactive()
#' enso_phase(c(-0.8, -0.2, 0.4, 0.9, 1.3), months = 3)
#' @export
enso_phase <- function(index, threshold = NULL, months = NULL, centred = NULL, date = NULL) {
  phases <- call_python(
    "fields.enso_phase",
    table = tibble::tibble(index = index, date = date),
    threshold = threshold,
    months = months,
    centred = centred
  )
  phases$phase
}
