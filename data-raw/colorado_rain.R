# Builds `colorado_rain` from fields::COmonthlyMet. Run from the package root.
source(file.path("data-raw", "save_example.R"))

met <- new.env()
utils::data("COmonthlyMet", package = "fields", envir = met)

years <- 1968:1997
rain <- met$CO.ppt[match(years, met$CO.years), , ]
kept <- apply(!is.na(rain), 3, mean) >= 0.9

kept_rain <- asplit(rain, 3)[kept]

stations <- tibble::tibble(
  station = make.unique(trimws(met$CO.names[kept]), sep = " #"),
  lon = met$CO.loc$lon[kept],
  lat = met$CO.loc$lat[kept],
  elevation_m = met$CO.elev[kept],
  terrain = factor(
    dplyr::case_when(
      elevation_m >= 2200 ~ "mountains",
      lon > -106 ~ "plains",
      .default = "plateau"
    ),
    levels = c("plains", "mountains", "plateau")
  )
)
months <- seq(as.Date("1968-01-01"), by = "month", length.out = 12 * length(years))

# The source's help page says millimetres, but its values are centimetres:
# Akron, which gets about 420 mm a year, sums to 42.
colorado_rain <- tidyr::expand_grid(stations, month = months) |>
  dplyr::mutate(rain_mm = round(10 * unlist(lapply(kept_rain, t)), 1)) |>
  dplyr::select("station", "month", "rain_mm", "terrain", "lon", "lat", "elevation_m")

save_example(colorado_rain, "colorado_rain")
