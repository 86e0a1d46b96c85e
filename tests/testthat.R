library(testthat)
library(climatorch)

test_check("climatorch")
