# Images whose class is the direction of their stripes.
make_images <- function(n = 24, bands = 3) {
  withr::local_seed(1)
  kind <- factor(rep_len(c("down", "across"), n), c("down", "unused", "across"))
  images <- array(round(stats::runif(n * bands * 12 * 16, 0, 60)), c(n, bands, 12, 16))
  images[kind == "across", , c(TRUE, FALSE), ] <- 200
  images[kind == "down", , , c(TRUE, FALSE)] <- 200
  list(images = images, kind = kind)
}

write_images <- function(made, suffix = "png", env = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = env)
  path <- file.path(folder, made$kind, sprintf("%02d.%s", seq_along(made$kind), suffix))
  for (i in seq_along(path)) {
    dir.create(dirname(path[i]), showWarnings = FALSE)
    pixels <- reticulate::np_array(aperm(made$images[i, , , ], c(2, 3, 1)), "uint8")
    if (suffix == "tif") {
      reticulate::import("tifffile")$imwrite(path[i], pixels, planarconfig = "contig")
    } else {
      reticulate::import("PIL.Image")$fromarray(pixels)$save(path[i])
    }
  }
  list(folder = folder, table = tibble::tibble(file = path, kind = made$kind))
}

image_fit <- function(data, ..., model = net_cnn(4)) {
  withr::local_seed(1)
  training <- train_options(epochs = 8, batch_size = 8)
  suppressMessages(fit_image_classifier(data, ..., model = model, training = training))
}

test_that("an array trains, and keeps the levels of its labels", {
  made <- make_images()
  fit <- image_fit(made$images, made$kind)
  expect_equal(glance(fit)$accuracy, 1)
  expect_equal(predict(fit, made$images), tibble::tibble(.pred_class = made$kind))
  expect_equal(augment(fit)$label, made$kind[augment(fit)$id])
  expect_equal(nrow(predict(fit, made$images[1, , , , drop = FALSE], "prob")), 1)
})

test_that("a folder, a table, paths and an array give the same fit", {
  made <- make_images()
  files <- write_images(made)
  chances <- function(fit) predict(fit, files$table$file, "prob")$.pred_down
  expected <- chances(image_fit(made$images, made$kind, test = 0))
  expect_equal(chances(image_fit(files$folder, test = 0)), expected)
  expect_equal(chances(image_fit(files$table, kind, file, test = 0)), expected)
  expect_equal(chances(image_fit(files$table$file, made$kind, test = 0)), expected)
})

test_that("a folder's predictions name their files, and a table's groups stay together", {
  files <- write_images(make_images())
  file.create(file.path(files$folder, "down", c(".DS_Store", "Thumbs.db")))
  scenes <- dplyr::mutate(files$table, scene = (dplyr::row_number() - 1) %/% 4)
  fit <- image_fit(scenes, kind, file, group = scene)
  held <- scenes$file %in% augment(fit)$file
  expect_length(intersect(scenes$scene[held], scenes$scene[!held]), 0)
  expect_equal(predict(fit, scenes["file"])$.pred_class, scenes$kind)
  predicted <- predict(fit, files$folder)
  expect_equal(as.character(predicted$.pred_class), dirname(predicted$file))
  expect_error(predict(fit, scenes["kind"]), "file", class = "climatorch_input_error")
})

test_that("multi-band TIFFs train a backbone that survives saving", {
  files <- write_images(make_images(12, bands = 5), "tif")
  model <- net_resnet18(pretrained = FALSE, stages = 1)
  fit <- image_fit(files$folder, model = model, bands = letters[1:5], augment = c("flip", "rotate"))
  path <- withr::local_tempfile()
  write_fit(fit, path)
  expected <- predict(fit, files$folder, "prob")
  expect_equal(predict(read_fit(path), files$folder, "prob"), expected)
  expect_equal(predict(unserialize(serialize(fit, NULL)), files$folder, "prob"), expected)
  in_python <- reticulate::import("climatorch")$load(path)$predict_proba(files$folder)
  expect_equal(in_python[, 1], expected$.pred_across)
})

test_that("bad images and absent weights are named", {
  files <- write_images(make_images(6))
  expect_error(image_fit(files$folder, model = net_resnet18(weights = "none.pth")), "none.pth")
  expect_error(image_fit(files$table$file), "no labels")
  expect_error(image_fit(files$table, path = file), "with `label`")
  expect_error(image_fit(matrix(0, 4, 4), 1:4), "cases by bands")
  writeBin(readBin(files$table$file[1], "raw", 100), files$table$file[1])
  expect_error(image_fit(files$folder), "01.png", class = "climatorch_input_error")
})

test_that("the grid draws each image upright, and frames the mistakes", {
  made <- make_images()
  fit <- image_fit(made$images, made$kind)
  layers <- function(...) ggplot2::ggplot_build(plot_images(fit, made$images, ...))$data
  expect_equal(nlevels(layers(held_out = TRUE)[[1]]$PANEL), glance(fit)$n_test)
  drawn <- layers(replace(made$kind, 2, "down"), mistakes = TRUE)
  expect_equal(nrow(drawn[[2]]), 1)
  expect_no_warning(layers(rev(made$kind)))
  expect_setequal(-drawn[[1]]$y[drawn[[1]]$fill == "#FFFFFF"], seq(1, 11, 2))
})

test_that("R's networks have Python's settings", {
  fields <- names(reticulate::import("climatorch")$net_timm$`__dataclass_fields__`)
  expect_setequal(names(formals(net_timm)), setdiff(fields, c("checks", "input_ranks")))
  expect_equal(names(formals(net_resnet18)), names(formals(net_timm))[-1])
})
