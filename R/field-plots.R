#' Map a field
#'
#' @param object A field.
#' @param time,variable,level,member Which map: by default the last time, and the first of the rest.
#' @param ... Not used.
#' @return A ggplot. Masked cells are grey. Every cell is drawn at its latitude and longitude.
#' @export
autoplot.climatorch_field <- function(
  object,
  time = NULL,
  variable = NULL,
  level = NULL,
  member = NULL,
  ...
) {
  rlang::check_dots_empty()
  chosen <- call_python(
    "fields.one_map",
    field = field_to_python(object),
    time = time,
    variable = variable,
    level = level,
    member = member
  )
  map <- new_field(chosen$field)
  cells <- map_cells(map, chosen$outlines)
  drawn <- ggplot2::layer_data(cells)
  cells +
    map_scale(!is.null(map$attrs$anomaly_base)) +
    map_frame(
      range(drawn[["x"]], drawn[["xmin"]], drawn[["xmax"]]),
      range(drawn[["y"]], drawn[["ymin"]], drawn[["ymax"]])
    ) +
    ggplot2::labs(fill = map$attrs$units, title = chosen$title) +
    ggplot2::theme_minimal()
}

map_cells <- function(map, outlines) {
  if (is.null(outlines)) {
    cells <- ggplot2::aes(.data$lon, .data$lat, fill = .data[[map$name]])
    return(ggplot2::ggplot(tibble::as_tibble(map), cells) + ggplot2::geom_rect(cell_edges(map)))
  }
  ggplot2::ggplot(outlines, ggplot2::aes(.data$lon, .data$lat, fill = .data$value)) +
    outlined_cells()
}

# An edge of the cell's own colour closes the seams between cells.
outlined_cells <- function() {
  edges <- ggplot2::aes(group = .data$cell, colour = ggplot2::after_scale(.data$fill))
  ggplot2::geom_polygon(edges, linewidth = 0.1, show.legend = TRUE)
}

# The coast, and axes in degrees that keep shapes true in the middle of the map.
map_frame <- function(lon, lat) {
  coast <- call_python("fields.coast", box = c(lon, lat))
  coast$line <- cumsum(is.na(coast$lon))
  along <- ggplot2::aes(.data$lon, .data$lat, group = .data$line)
  stretch <- 1 / cospi(min(abs(mean(lat)), 60) / 180)
  c(
    ggplot2::geom_path(along, stats::na.omit(coast), linewidth = 0.25, inherit.aes = FALSE),
    ggplot2::coord_fixed(stretch, lon, lat, expand = FALSE),
    map_axes()
  )
}

map_axes <- function() {
  degrees <- function(x, sides) {
    paste0(round(abs(x), 6), "\u00b0", ifelse(x %% 180 == 0, "", sides[1 + (x > 0)]))
  }
  list(
    ggplot2::scale_x_continuous(NULL, meridians, labels = \(x) {
      degrees((x + 180) %% 360 - 180, c("W", "E"))
    }),
    ggplot2::scale_y_continuous(NULL, labels = \(y) degrees(y, c("S", "N")))
  )
}

meridians <- function(range) {
  if (diff(range) < 90) pretty(range) else seq(-360, 360, by = if (diff(range) > 210) 60 else 30)
}

# Each cell reaches half-way to its neighbours, so that an uneven grid has no stripes.
cell_edges <- function(map) {
  edge <- function(centres, side) {
    axis <- sort(unique(centres))
    steps <- if (length(axis) > 1) diff(axis) else 1
    steps <- if (side < 0) c(steps[1], steps) else c(steps, steps[length(steps)])
    centres + side * steps[match(centres, axis)] / 2
  }
  ggplot2::aes(
    xmin = edge(.data[[map$dims[2]]], -1),
    xmax = edge(.data[[map$dims[2]]], 1),
    ymin = edge(.data[[map$dims[1]]], -1),
    ymax = edge(.data[[map$dims[1]]], 1)
  )
}

land <- "#BBBBBB"

map_scale <- function(is_signed) {
  if (!is_signed) {
    ggplot2::scale_fill_viridis_c(na.value = land)
  } else {
    symmetric <- function(range) c(-1, 1) * max(abs(range))
    ggplot2::scale_fill_distiller(palette = "RdBu", limits = symmetric, na.value = land)
  }
}
