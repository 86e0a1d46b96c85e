skip_if_not_installed("tune")

# Predictors with the names of roles, and levels that are out of alphabetical order.
flowers <- tibble::tibble(
  id = datasets::iris$Petal.Width,
  group = datasets::iris$Petal.Length,
  species = factor(datasets::iris$Species, c("virginica", "setosa", "versicolor"))
)

mlp_spec <- function(..., learn_rate = 0.05) {
  parsnip::mlp("classification", "climatorch", epochs = 20, learn_rate = !!learn_rate, ...)
}

test_that("mlp() passes its arguments on, and its predictions go into yardstick", {
  withr::local_seed(1)
  spec <- parsnip::set_engine(mlp_spec(hidden_units = 7), "climatorch", optimizer = "adam")
  fit <- parsnip::fit(spec, species ~ ., flowers)
  facts <- glance(parsnip::extract_fit_engine(fit))
  expect_equal(c(facts$epochs, facts$n_weights), c(20, (2 + 1) * 7 + (7 + 1) * 3))
  predicted <- augment(fit, flowers)
  expect_gt(yardstick::accuracy(predicted, species, .pred_class)$.estimate, 0.9)
  expect_gt(
    yardstick::roc_auc(predicted, species, .pred_virginica:.pred_versicolor)$.estimate,
    0.95
  )
  expect_equal(predict(fit, flowers[60, ])$.pred_class, predicted$.pred_class[60])
  expect_equal(augment(unserialize(serialize(fit, NULL)), flowers), predicted)
})

test_that("a workflow is resampled and tuned", {
  withr::local_seed(1)
  folds <- rsample::vfold_cv(flowers, 2, strata = species)
  resampled <- tune::fit_resamples(workflows::workflow(species ~ ., mlp_spec()), folds)
  expect_gt(tune::show_best(resampled, metric = "accuracy")$mean, 0.85)
  flow <- workflows::workflow(species ~ ., mlp_spec(learn_rate = quote(tune::tune())))
  tuned <- tune::tune_grid(flow, folds, grid = data.frame(learn_rate = c(1e-8, 0.05)))
  expect_equal(tune::select_best(tuned, metric = "brier_class")$learn_rate, 0.05)
  dial <- parsnip::extract_parameter_dials(flow, "learn_rate")
  expect_equal(unname(unlist(dials::range_get(dial, original = FALSE))), c(-3.5, -1.5))
})

test_that("the engine is there when parsnip was loaded first, and refuses what it lacks", {
  engines <- callr::r(function() {
    loadNamespace("parsnip")
    library(climatorch)
    parsnip::show_engines("mlp")$engine
  })
  expect_contains(engines, "climatorch")
  expect_error(parsnip::fit(mlp_spec(activation = "tanh"), species ~ ., flowers), "relu")
})
