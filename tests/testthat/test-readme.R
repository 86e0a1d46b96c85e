test_that("the README's example runs, and beats its baseline", {
  path <- test_path("..", "..", "README.md")
  skip_if_not(file.exists(path), "the README is not beside the tests")
  lines <- readLines(path)
  after <- lines[-seq_len(match("```r", lines))]
  withr::local_preserve_seed()
  example <- new.env()
  plot <- quietly(eval(parse(text = after[seq_len(match("```", after) - 1)]), example))
  expect_s3_class(plot, "ggplot")
  expect_gt(glance(example$fit)$accuracy_low, glance(example$fit)$baseline_accuracy)
})
