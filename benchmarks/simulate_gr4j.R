# The simulator's peer on the French basins: airGR's GR4J with CemaNeige, calibrated on each.
if (!requireNamespace("airGR", quietly = TRUE)) {
  message("Skipping: airGR is not installed.")
  quit()
}
folder <- file.path(Sys.getenv("CLIMATORCH_SHARED", "../shared"), "data", "runoff")
daily <- utils::read.csv(file.path(folder, "france_daily.csv.gz"))
basins <- utils::read.csv(file.path(folder, "france_basins.csv"))
model <- airGR::RunModel_CemaNeigeGR4J

tested_nse <- function(name) {
  days <- daily[daily$basin == name, ]
  heights <- unlist(basins[basins$basin == name, c("z_min", "z_med", "z_max")])
  inputs <- airGR::CreateInputsModel(
    model,
    DatesR = as.POSIXct(days$date, tz = "UTC"),
    Precip = days$rain_mm,
    PotEvap = days$pet_mm,
    TempMean = days$temp_c,
    HypsoData = stats::approx(c(0, 50, 100), heights, 0:100)$y,
    ZInputs = heights[[2]],
    verbose = FALSE
  )
  period <- function(rows) {
    airGR::CreateRunOptions(model, inputs, IndPeriod_Run = rows, warnings = FALSE, verbose = FALSE)
  }
  trained <- which(days$date >= "2000" & days$date < "2013")
  tested <- which(days$date >= "2013")
  loss <- airGR::CreateInputsCrit(
    airGR::ErrorCrit_NSE,
    inputs,
    period(trained),
    Obs = days$flow_mm[trained]
  )
  search <- airGR::CreateCalibOptions(model)
  best <- airGR::Calibration_Michel(inputs, period(trained), loss, search, model, verbose = FALSE)
  actual <- days$flow_mm[tested]
  errors <- model(inputs, period(tested), best$ParamFinalR)$Qsim - actual
  1 - sum(errors^2, na.rm = TRUE) / sum((actual - mean(actual, na.rm = TRUE))^2, na.rm = TRUE)
}

seconds <- system.time(nse <- vapply(basins$basin, tested_nse, 0))[["elapsed"]]
cat(sprintf("GR4J with CemaNeige: median NSE %.3f in %.0f s\n", stats::median(nse), seconds))
