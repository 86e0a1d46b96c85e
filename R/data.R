#' Monthly precipitation in and around Colorado
#'
#' The 146 stations whose records are at least 90% complete over 1968-1997. In Python:
#' `climatorch.example_data("colorado_rain")`.
#'
#' @format A tibble with 52,560 rows:
#' \describe{
#'   \item{station}{The station's name.}
#'   \item{month}{The first day of the month.}
#'   \item{rain_mm}{Precipitation in millimetres, or `NA`.}
#'   \item{terrain}{Assigned by a rule: `mountains` from 2,200 m up; below that, `plains` east of
#'     106 degrees west, and `plateau` west of it.}
#'   \item{lon, lat, elevation_m}{The station's position.}
#' }
#' @source `COmonthlyMet` in the R package fields (GPL >= 2), by Douglas Nychka and colleagues.
"colorado_rain"

#' Hourly weather at New York's three airports in 2013
#'
#' With its real gaps, and one impossible wind speed. In Python:
#' `climatorch.example_data("nyc_weather")`.
#'
#' @format A tibble with 26,115 rows:
#' \describe{
#'   \item{airport}{`EWR`, `JFK` or `LGA`.}
#'   \item{time}{The hour, in New York's time zone.}
#'   \item{temp_c, dew_point_c}{Degrees Celsius.}
#'   \item{humidity}{Relative humidity, in percent.}
#'   \item{wind_ms, wind_deg}{Wind speed in metres a second, and the direction that it blows from.}
#'   \item{rain_mm}{Precipitation in the hour.}
#'   \item{pressure_hpa}{Sea-level pressure.}
#' }
#' @source `weather` in the R package nycflights13 (CC0), by Hadley Wickham, from the Iowa
#'   Environmental Mesonet. Converted to metric units.
"nyc_weather"

#' Daily precipitation at Fort Collins, Colorado, 1900-1999
#'
#' In Python: `climatorch.example_data("fort_collins")`.
#'
#' @format A tibble with 36,524 rows of `date` and `rain_mm`.
#' @source `Fort` in the R package extRemes (GPL >= 2), by Eric Gilleland, from the Colorado Climate
#'   Center. Converted from inches.
"fort_collins"
