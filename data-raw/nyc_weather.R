# Builds `nyc_weather` from nycflights13::weather. Run from the package root.
source(file.path("data-raw", "save_example.R"))

celsius <- function(fahrenheit) round((fahrenheit - 32) / 1.8, 1)

nyc_weather <- dplyr::transmute(
  nycflights13::weather,
  airport = origin,
  time = time_hour,
  temp_c = celsius(temp),
  dew_point_c = celsius(dewp),
  humidity = humid,
  wind_ms = round(wind_speed * 0.44704, 1),
  wind_deg = wind_dir,
  rain_mm = round(precip * 25.4, 2),
  pressure_hpa = pressure
)

save_example(nyc_weather, "nyc_weather")
