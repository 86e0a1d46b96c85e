# Builds the coastline of the maps from rnaturalearthdata::coastline50. Run from the package root.
held <- new.env()
utils::data("coastline50", package = "rnaturalearthdata", envir = held)
geometry <- unclass(unclass(held$coastline50)$geometry)
lines <- unlist(lapply(geometry, \(x) if (is.list(x)) unclass(x) else list(x)), recursive = FALSE)

# An empty row ends each line.
points <- do.call(rbind, lapply(lines, \(line) rbind(round(unclass(line), 2), NA)))
csv <- file.path("inst", "python", "climatorch", "io", "examples", "coastline.csv.gz")
table <- data.frame(lon = points[, 1], lat = points[, 2])
utils::write.csv(table, gzfile(csv, compression = 9), row.names = FALSE, na = "")
