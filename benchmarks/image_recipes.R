# The MNIST and EuroSAT recipes from R, with their exact networks and optimisers.
# Options: --only=mnist, rgb or multispectral; --epochs=N for a shorter run; and --weights=FILE for
# TorchGeo's Sentinel-2 MoCo weights, without which the 13 bands start from ImageNet's.
library(climatorch)
source("benchmarks/common.R")
data_folder <- shared_data()

option <- function(name, default = NULL) {
  given <- grep(paste0("^--", name, "="), commandArgs(), value = TRUE)
  if (length(given)) utils::type.convert(sub("^[^=]*=", "", given), as.is = TRUE) else default
}

read_idx <- function(name) {
  file <- gzfile(file.path(data_folder, "mnist", paste0(name, "-ubyte.gz")), "rb")
  on.exit(close(file))
  shape <- readBin(file, "integer", as.integer(readBin(file, "raw", 4)[4]), endian = "big")
  aperm(array(as.integer(readBin(file, "raw", prod(shape))), rev(shape)))
}

unzipped <- function(name) {
  folder <- tempfile()
  utils::unzip(file.path(data_folder, "eurosat", name), exdir = folder)
  folder
}

mnist <- function() {
  fit <- fit_image_classifier(
    read_idx("train-images-idx3"),
    factor(read_idx("train-labels-idx1")),
    model = net_cnn(c(8, 16), batch_norm = FALSE, pool_to = 0, hidden_units = 128),
    training = train_options("adam", 1e-3, epochs = option("epochs", 10), batch_size = 64),
    augment = "none",
    scale = 1 / 255,
    test = 0
  )
  predicted <- predict(fit, read_idx("t10k-images-idx3"))
  mean(predicted$.pred_class == factor(read_idx("t10k-labels-idx1")))
}

rgb <- function() {
  folder <- unzipped("rgb.zip")
  fit <- fit_image_classifier(
    file.path(folder, "train"),
    model = net_resnet18(),
    training = train_options("sgd", 0.01, epochs = option("epochs", 10), batch_size = 10),
    augment = "flip",
    test = 0
  )
  predicted <- predict(fit, file.path(folder, "test"))
  mean(predicted$.pred_class == dirname(predicted$id))
}

# Unlike the recipe, this matches the bands to the weights, and tests the best epoch, not the last.
multispectral <- function() {
  weights <- option("weights")
  epochs <- option("epochs", 100)
  fit <- fit_image_classifier(
    unzipped("multispectral.zip"),
    model = net_resnet18(weights = weights, bands = if (!is.null(weights)) "sentinel2"),
    training = train_options("sgd", 0.01, epochs, batch_size = 10, stop_iter = epochs),
    augment = "flip",
    bands = c(sprintf("B%02d", 1:12), "B8A"),
    scale = 1 / 10000
  )
  glance(fit)$accuracy
}

recipes <- list(mnist = mnist, rgb = rgb, multispectral = multispectral)
for (name in option("only", names(recipes))) {
  set.seed(1)
  elapsed <- seconds(accuracy <- recipes[[name]]())
  cat(sprintf("%s: test accuracy %.4f in %.0f s\n", name, accuracy, elapsed))
}
