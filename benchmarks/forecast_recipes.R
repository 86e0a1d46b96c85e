# The Jena and station-rainfall recipes with their exact networks, and a raw file to a forecast.
library(climatorch)
source("benchmarks/common.R")
set.seed(1)
scores <- function(fit) glance(fit)[c("model", "mae", "rmse", "r2", "baseline", "skill")]
raw <- utils::read.csv(shared_data("jena", "weather_2020.csv.gz"), check.names = FALSE)
weather <- raw |>
  add_wind_vector(`wv (m/s)`, `wd (deg)`) |>
  dplyr::select(!c(`wv (m/s)`, `wd (deg)`)) |>
  resample_series("hour", date)
print(find_periods(weather, `T (degC)`, date))

# One year is too short for the recipe's five epochs, so its networks get the long record.
record <- utils::read.csv(shared_data("jena", "jena_hourly.csv.gz"), check.names = FALSE)
jena_recipe <- function(model, window) {
  scores(suppressMessages(fit_forecaster(
    record,
    target = "T (degC)",
    index = "time",
    past = !"Tdew (degC)",
    target_history = FALSE,
    calendar = c("day", "year"),
    window = window,
    test = 0.1,
    validation = 2 / 9,
    model = model,
    loss = "rmse",
    training = train_options("adam", learn_rate = 2e-4, batch_size = 128, epochs = 5)
  )))
}
# Without the time and the two temperatures, and with two sines and two cosines.
n_inputs <- ncol(record) - 3 + 4
print(rbind(
  jena_recipe(net_linear(), window = 1),
  jena_recipe(net_mlp(c(24 * n_inputs, 64, 64)), 24),
  jena_recipe(net_cnn(256, 5, "same", max_pool = 1, pool_to = 8, hidden_units = c(64, 64)), 24),
  jena_recipe(net_lstm(32, layers = 4), 24)
))

fit <- fit_forecaster(raw, `T (degC)`, date, window = 144, horizon = 6)
print(scores(fit))
print(forecast(fit, raw))

# With the Bureau of Meteorology's files, start from `read_bom(path)`.
print(scores(fit_forecaster(
  utils::read.csv(shared_data("rainfall", "fort_collins_daily.csv.gz")),
  target = rain_mm,
  index = date,
  window = 100,
  calendar = c("week", "month", "year"),
  scaling = "minmax",
  test = 0.25,
  validation = 1 / 3,
  loss = "mse",
  model = net_rnn(64, layers = 3, dropout = 0.2),
  training = train_options(
    "adam",
    learn_rate = 1e-3,
    penalty = 1e-6,
    batch_size = 64,
    shuffle = FALSE,
    epochs = if ("--full" %in% commandArgs()) 100 else 2
  )
)))
