# The ENSO recipe from R, with its exact network and optimiser, and an output for each lead.
library(climatorch)
source("benchmarks/common.R")

sst <- read_field(shared_data("enso", "ersst_pacific.nc"), "sst") |> anomalies(base = c(1961, 1990))
labels <- utils::read.csv(shared_data("enso", "labels.csv"))

set.seed(1)
fit <- fit_field_model(
  sst,
  labels,
  test = 0.2,
  mode = "classification",
  model = net_cnn(
    filters = c(6, 16),
    kernel_size = 3,
    padding = "valid",
    batch_norm = FALSE,
    max_pool = 2,
    pool_to = 0,
    hidden_units = c(120, 84),
    dropout = 0
  ),
  training = train_options(
    optimizer = "sgd",
    learn_rate = 1e-3,
    momentum = 0.9,
    batch_size = 32,
    epochs = 60,
    validation = 0
  )
)
print(fit)
