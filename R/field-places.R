#' Maps and samples from a field model of numbers
#'
#' * `predict_field()` is [predict()][predict.climatorch_field_model] on the target's own grid.
#' * `skill_field()` gives the held-out scores at each place.
#' * `field_pattern()` gives one of the patterns that the fit has learned, as anomalies.
#' * `sample_weather()` draws possible weather, which unlike the mean has the observed variance,
#'   share of wet days and correlation between places. `set.seed()` governs it.
#'
#' @param fit A fit from [fit_field_model()].
#' @inheritParams predict.climatorch_field_model
#' @param lead By default the first.
#' @param path A CF NetCDF file to write too, for a grid or for stations. That of `predict_field()`
#'   has all the leads.
#' @param number Up to 3. The first is the pattern of the target that the model predicts most of.
#' @param of `"field"`: the field at the origin when the model predicts one standard deviation of
#'   that pattern. `"target"`: the prediction itself.
#' @param n The samples for each place and time.
#' @return A field where the result is on a grid, and otherwise a tibble. `sample_weather()` always
#'   gives a tibble, with `sample` and `value`.
#' @examplesIf interactive()
#' fit <- fit_field_model(read_field("era5.nc", c("msl", "t")), read_field("rain.nc"), leads = 0)
#' autoplot(skill_field(fit), variable = "correlation")
#' @export
predict_field <- function(
  fit,
  new_data,
  lead = NULL,
  level = NULL,
  terciles = NULL,
  wet = NULL,
  reference = NULL,
  path = NULL,
  module = NULL
) {
  options <- c(list(X = field_to_python(new_data)), number_options(level, terciles, wet, reference))
  call_places(fit, "predict_field", c(options, list(lead = lead)), path, module)
}

#' @rdname predict_field
#' @export
skill_field <- function(fit, lead = NULL, path = NULL, module = NULL) {
  call_places(fit, "skill_field", list(lead = lead), path, module)
}

#' @rdname predict_field
#' @export
field_pattern <- function(fit, number = 1, lead = NULL, of = "field", module = NULL) {
  call_places(fit, "pattern", list(number = number, lead = lead, of = of), NULL, module)
}

#' @rdname predict_field
#' @export
sample_weather <- function(fit, new_data, n = 1, reference = NULL, module = NULL) {
  options <- list(X = field_to_python(new_data), n = n, random_state = draw_seed())
  options <- c(options, number_options(NULL, NULL, NULL, reference))
  tidy_field_forecasts(call_places(fit, "sample", options, NULL, module), fit)
}

call_places <- function(fit, method, options, path, module, call = rlang::caller_env()) {
  require_fit(fit, "climatorch_field_model", call)
  require_extra("fields")
  found <- call_python(
    "places.call",
    fit = fit_to_python(fit, module),
    method = method,
    path = if (!is.null(path)) file_path(path, call),
    !!!options,
    .call = call
  )
  if (is.data.frame(found)) found else new_field(found)
}

#' Bring a field to the grid of another
#'
#' To a grid with cells of at least four times the area, each gets the area-weighted mean of those
#' within it. Otherwise values are interpolated linearly. A cell is missing where over half of what
#' it rests on is, or where it lies more than a cell beyond the edge of the field.
#'
#' @param field,like Fields, on any kind of grid. Of `like`, only the grid is used.
#' @return A field.
#' @examplesIf interactive()
#' regrid(read_field("model.nc", "psl"), like = read_field("era5.nc", "msl"))
#' @export
regrid <- function(field, like) {
  new_field(forward_field("regrid", field, like = field_to_python(like)))
}
