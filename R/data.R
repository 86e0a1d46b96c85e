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
