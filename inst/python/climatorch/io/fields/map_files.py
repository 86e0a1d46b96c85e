"""Writing a predicted map, part by part, as Cloud Optimized GeoTIFF or NetCDF."""

import colorsys
import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.io.fields import projections
from climatorch.io.fields.scene_grid import SceneGrid
from climatorch.io.fields.writing import grid_attributes

SUFFIXES = (".tif", ".tiff", ".nc")
# A probability is stored in a byte, as this many steps. Class 0 is no data.
CHANCE_STEPS = 250
NO_CHANCE = 255
MAX_CLASSES = 254
NUMBER_BANDS = ("prediction", "lower", "upper")
COLOURS = "#E69F00 #009E73 #56B4E9 #CC79A7 #F0E442 #0072B2 #D55E00 #999999 #6A3D9A #8C510A"
GDAL_CACHE_MB = 200
# The rows and columns of each part, with its (bands, rows, columns).
Parts = Callable[[], Iterable[tuple[slice, slice, np.ndarray]]]


def class_colours(n: int) -> list[str]:
    """The first ten suit colour-blind readers. Further hues are a golden angle apart."""
    more = (colorsys.hls_to_rgb(at * 0.382, 0.35 + 0.15 * (at % 3), 0.6) for at in range(n))
    return [*COLOURS.split(), *("#" + bytes(int(255 * v) for v in one).hex() for one in more)][:n]


@dataclass(frozen=True)
class MapFile:
    """With `classes`, the bands are the class, from 1, and each one's chance. Else numbers."""

    path: Path
    grid: SceneGrid
    classes: list[str]

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in SUFFIXES:
            raise InputError(f"`path` must end in '.tif' or '.nc', but is '{self.path.name}'.")
        if not self.path.parent.is_dir():
            raise InputError(f"There is no folder '{self.path.parent}' to write the map in.")
        if len(self.classes) > MAX_CLASSES:
            raise InputError(f"A map has at most {MAX_CLASSES} classes, not {len(self.classes)}.")
        if not self._is_netcdf:
            self.grid.transform()

    @property
    def _is_netcdf(self) -> bool:
        return self.path.suffix.lower() == ".nc"

    def write(self, parts: Parts, drafts: Path) -> None:
        """Files are finished in the folder `drafts`, and then moved. The map itself moves last."""
        draft = drafts / self.path.name
        if self._is_netcdf:
            self._netcdf(parts, draft)
        elif not self.classes:
            self._cog(parts, draft, slice(None), NUMBER_BANDS, "float32", np.nan)
            self.path.with_name(f"{self.path.name}.aux.xml").unlink(missing_ok=True)
        else:
            chances = draft.with_stem(f"{draft.stem}_probabilities")
            self._cog(parts, chances, slice(1, None), self.classes, "uint8", NO_CHANCE)
            self._cog(parts, draft, slice(1), ["class"], "uint8", 0)
            for one in (chances, self._category_names(draft)):
                one.replace(self.path.with_name(one.name))
        draft.replace(self.path)

    def _cog(
        self, parts: Parts, path: Path, bands: slice, names: Any, dtype: str, no_data: float
    ) -> None:
        rasterio, (height, width) = import_extra("rasterio", "fields"), self.grid.shape
        plain, has_classes = path.with_suffix(".plain"), no_data == 0
        profile = {"width": width, "height": height, "count": len(names), "dtype": dtype}
        profile |= {"crs": self.grid.crs, "transform": self.grid.transform(), "nodata": no_data}
        with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_MB * 2**20, GDAL_NUM_THREADS="ALL_CPUS"):
            layout = {
                "tiled": True,
                "interleave": "band",
                "photometric": "PALETTE" if has_classes else "MINISBLACK",
            }
            with rasterio.open(plain, "w", "GTiff", **profile, **layout) as file:
                file.descriptions = tuple(names)
                if has_classes:
                    shades = [
                        (*bytes.fromhex(one[1:]), 255) for one in class_colours(len(self.classes))
                    ]
                    file.write_colormap(1, dict(enumerate([(0, 0, 0, 0), *shades])))
                    file.update_tags(
                        **{f"CLASS_{at}": name for at, name in enumerate(self.classes, 1)}
                    )
                elif no_data == NO_CHANCE:
                    file.scales = [1 / CHANCE_STEPS] * len(names)
                for rows, columns, values in parts():
                    file.write(
                        values[bands], window=rasterio.windows.Window.from_slices(rows, columns)
                    )
            options = {
                "compress": "DEFLATE",
                "level": 1,
                "bigtiff": "IF_SAFER",
                "resampling": "NEAREST",
            }
            importlib.import_module("rasterio.shutil").copy(plain, path, driver="COG", **options)
        plain.unlink()

    def _category_names(self, draft: Path) -> Path:
        """A TIFF has no place for them, so GDAL, terra and QGIS look in a file beside it."""
        root = ElementTree.Element("PAMDataset")
        band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
        names = ElementTree.SubElement(band, "CategoryNames")
        for name in ("", *self.classes):
            ElementTree.SubElement(names, "Category").text = name
        ElementTree.ElementTree(root).write(
            path := draft.with_name(f"{draft.name}.aux.xml"), "utf-8"
        )
        return path

    def _netcdf(self, parts: Parts, path: Path) -> None:
        grid, is_plain = self.grid, projections.is_plain(self.grid.crs) and not self.grid.positions
        dims = ("lat", "lon") if is_plain else ("y", "x")
        with import_extra("netCDF4", "fields").Dataset(path, "w") as file:
            file.Conventions, attributes = (
                "CF-1.8",
                grid_attributes(None if is_plain or grid.positions else grid.crs),
            )
            for name, values in zip(dims, (grid.y, grid.x), strict=True):
                file.createDimension(name, len(values))
            coords = zip(
                ("lat", "lon") if grid.positions else dims,
                grid.positions or (grid.y, grid.x),
                strict=True,
            )
            for name, values in coords:
                axis = file.createVariable(name, "f8", dims if grid.positions else (name,))
                axis[:] = values
                axis.setncatts(attributes[name])
            file.createVariable("crs", "i4").setncatts(projections.parsed(grid.crs).to_cf())
            layers = []
            for name, dtype, no_data, attrs in self._variables():
                layers.append(
                    layer := file.createVariable(
                        name, dtype, dims, "zlib", complevel=1, fill_value=no_data
                    )
                )
                layer.setncatts(
                    attrs
                    | {"grid_mapping": "crs"}
                    | ({"coordinates": "lat lon"} if grid.positions else {})
                )
                layer.set_auto_maskandscale(False)
            for rows, columns, values in parts():
                for layer, band in zip(layers, values, strict=True):
                    layer[rows, columns] = band

    def _variables(self) -> list[tuple[str, str, Any, dict[str, Any]]]:
        if not self.classes:
            return [(name, "f4", np.nan, {}) for name in NUMBER_BANDS]
        words = [re.sub(r"[^\w.+@-]+", "_", name) for name in self.classes]
        words = (
            words
            if len(set(words)) == len(words)
            else [f"{w}_{at}" for at, w in enumerate(words, 1)]
        )
        flags = {
            "flag_values": np.arange(1, len(words) + 1, dtype="u1"),
            "flag_meanings": " ".join(words),
            "flag_colors": " ".join(class_colours(len(words))),
        }
        scaled = {"scale_factor": np.float32(1 / CHANCE_STEPS), "units": "1"}
        chances = [
            (f"prob_{word}", "u1", NO_CHANCE, scaled | {"long_name": name})
            for word, name in zip(words, self.classes, strict=True)
        ]
        return [("class", "u1", 0, flags), *chances]


def class_bands(chances: np.ndarray) -> np.ndarray:
    """From (classes, ...) probabilities, NaN for no data: the class, from 1, then each chance."""
    bands, is_missing = (
        np.empty((1 + len(chances), *chances.shape[1:]), np.uint8),
        np.isnan(chances[0]),
    )
    bands[0] = np.where(is_missing, 0, chances.argmax(axis=0) + 1)
    bands[1:] = np.where(is_missing, NO_CHANCE, chances * CHANCE_STEPS + 0.5)
    return bands
