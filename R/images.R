#' Classify images
#'
#' Holds out a test part, trains on the rest, and scores the model beside majority-class and
#' logistic baselines. Images may have any number of bands, and are read in batches when they would
#' not fit in memory. [set.seed()] governs the split and the training.
#'
#' @param data A folder of class folders (PNG, JPEG or multi-band TIFF); a data frame with a column
#'   of paths; a vector of paths; an array of cases by bands by height by width, or of cases by
#'   height by width; or a list of arrays, each of bands by height by width.
#' @param label The class of each image: a vector or, for a data frame, a column, by default
#'   `label`. A folder needs none.
#' @param path The data frame's column of paths, by default `path`.
#' @param group Images that must stay on one side of every split, such as tiles of one scene. Given
#'   like `label`.
#' @param test The share of the images to hold out, with each class in proportion, or their ids:
#'   paths, within the folder if there is one, or positions in an array. 0 trains on everything.
#' @param model `"auto"` fine-tunes part of a ResNet-18 with ImageNet weights, which it downloads
#'   once. [net_cnn()] trains from scratch. Also [net_resnet18()], [net_timm()], [net_mlp()],
#'   [net_linear()], or your own torch module.
#' @param augment Random changes in training: any of `"shift"` (the default, by up to a sixteenth
#'   of the side), `"flip"` and `"rotate"` (by quarter turns), or `"none"`. Flip and rotate only
#'   images that have no up, such as those taken from overhead.
#' @param bands The names of the images' bands, in order.
#' @param scale,offset The network gets `value * scale + offset`: one number, or one for each band.
#'   Without either, each band is standardised on the training images.
#' @param size The side, or the height and width, to which all images are resized. By default the
#'   commonest size among the training images, with no side above 224.
#' @inheritParams fit_classifier
#' @inherit fit_classifier return
#' @seealso [plot_images()]
#' @examples
#' \dontrun{
#' set.seed(1)
#' fit <- fit_image_classifier("EuroSAT/train", augment = c("flip", "rotate"))
#' glance(fit)
#' predict(fit, "EuroSAT/test")
#' }
#' @export
fit_image_classifier <- function(
  data,
  label = NULL,
  path = NULL,
  group = NULL,
  test = 0.2,
  model = "auto",
  training = train_options(),
  augment = NULL,
  bands = NULL,
  scale = NULL,
  offset = NULL,
  size = NULL,
  folds = NULL,
  missing_codes = NULL
) {
  roles <- rlang::enquos(label = label, group = group, folds = folds)
  path <- rlang::enquo(path)
  call <- rlang::current_env()
  if (is.data.frame(data)) {
    roles$label <- or_column(roles$label, "label", data)
    if (rlang::quo_is_null(roles$label)) {
      abort_climatorch("Name the column that holds the class of each image with `label`.")
    }
  }
  settings <- mget(c("test", "model", "training", "augment", "bands", "scale", "offset", "size"))
  settings$missing_codes <- missing_codes
  read <- function(per_case) image_input(data, path, per_case, call)
  fit_cases("ImageClassifier", data, roles, settings, call, read)
}

# Returns what `series_input()` does.
image_input <- function(data, path, roles, call) {
  require_extra("images")
  if (is.data.frame(data)) {
    return(image_table_input(plain_table(data), path, roles, call))
  }
  if (is.character(data) || is.factor(data)) {
    # One stand-in series lets the labels of paths travel as those of an array do.
    input <- array_input(0, roles, call)
    input$source$data <- as_paths(data)
    return(input)
  }
  if (!is.list(data) && !length(dim(data)) %in% 3:4) {
    abort_climatorch(
      c(
        "The images must be a folder, paths, a data frame of paths, or an array.",
        i = "An array is cases by bands by height by width, or cases by height by width."
      ),
      call = call
    )
  }
  input <- array_input(data, roles, call)
  if (length(dim(data)) == 4 && !is.null(bands <- dimnames(data)[[2]])) {
    input$source$data$bands <- as.list(bands)
  }
  input
}

image_table_input <- function(data, path, roles, call) {
  path <- if (rlang::quo_is_null(path)) rlang::quo("path") else path
  name <- select_column(data, path, "path", call)
  input <- table_input(data, rlang::quo(!!name), rlang::quo(!!name), rlang::quo(NULL), roles, call)
  input$source <- list(data = input$source$data, path = name)
  input
}

as_paths <- function(x) {
  enc2utf8(path.expand(as.character(x)))
}

is_folder <- function(x) {
  is.character(x) && length(x) == 1 && dir.exists(x)
}

#' @export
job_input.climatorch_image_classifier <- function(fit, data, call) {
  image_input(data, rlang::quo(!!fit$columns), list(label = rlang::quo(NULL)), call)$source$data
}

#' Pretrained image networks
#'
#' A network from Python's timm library under a new linear head, for the `model` of
#' [fit_image_classifier()]. A saved fit holds all its weights, and needs no download.
#'
#' @param name timm's name for the network, such as `"resnet50.a1_in1k"` or `"convnext_tiny"`.
#' @param pretrained `TRUE`, the default, starts from `weights` or else from those that timm
#'   publishes on the Hugging Face hub. Where they cannot be had, the fit stops.
#' @param weights A safetensors file, a torch checkpoint, or `"hf-hub:<owner>/<repository>/<file>"`.
#' @param bands The bands that the weights expect, in order, or `"sentinel2"` for the 13 of
#'   TorchGeo's Sentinel-2 weights. The images' bands are matched to them by name.
#' @param freeze `TRUE` trains the head only. A number fixes the weights up to the end of that
#'   stage.
#' @param stages Keep only this many of the network's stages; a ResNet has four.
#' @param min_size Enlarge images whose longer side is below this.
#' @param half_turn Predict from the mean of each image and its half turn. For images that have no
#'   up.
#' @return A list of class `climatorch_settings`.
#' @examples
#' net_resnet18(freeze = TRUE)
#' net_resnet18(weights = "resnet18_sentinel2_all_moco.pth", bands = "sentinel2")
#' net_timm("resnet50.a1_in1k")
#' @export
net_resnet18 <- function(
  pretrained = NULL,
  weights = NULL,
  bands = NULL,
  freeze = NULL,
  stages = NULL,
  min_size = NULL,
  half_turn = NULL
) {
  new_settings("net_resnet18", as.list(environment()))
}

#' @rdname net_resnet18
#' @export
net_timm <- function(
  name,
  pretrained = NULL,
  weights = NULL,
  bands = NULL,
  freeze = NULL,
  stages = NULL,
  min_size = NULL,
  half_turn = NULL
) {
  rlang::check_required(name)
  new_settings("net_timm", as.list(environment()))
}
