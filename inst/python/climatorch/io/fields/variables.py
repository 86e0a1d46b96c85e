"""Finding the variables of a data set that lie on a grid, and bringing each to named axes."""

from typing import Any

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import axes, dating, grids, projections
from climatorch.io.fields.axes import Field


def gridded_variables(dataset: Any) -> dict[str, Field]:
    """A file need not mark its coordinates as apart from its variables."""
    roles = axes.roles_in(everything := dataset.set_coords(list(dataset.data_vars)))
    bounds = set(axes.cf_names(everything)["bounds"])
    bounds |= {name for name in dataset.variables if _is_bounds(name)}
    places = [name for role in axes.ORDER[4:] for name in roles[role] if name not in bounds]
    places = [name for name in places if name in dataset.variables]
    places = [n for n in places if n in roles["lat"] + roles["lon"] or dataset[n].ndim == 1]
    dataset = dataset.set_coords([*places, *{"valid_time"} & set(dataset.variables)])
    plane = {dim for name in places for dim in dataset[name].dims[-2:]}
    # WRF repeats its positions at each time.
    repeated = {n: dataset[n].variable[0] for n in places if dataset[n].ndim == 3}
    found = {
        str(name): array
        for name, array in dataset.assign_coords(repeated).data_vars.items()
        if len(plane & set(array.dims)) >= 2 and name not in bounds
    }
    if not found:
        held = "holds points or a section" if places else "has no coordinates that place it"
        raise InputError(
            f"None of {quoted(dataset.variables)} lies on a latitude-longitude grid: the data "
            f"{held}. If you know its grid, give the values to as_field() with `lat` and `lon`."
        )
    return found


def _is_bounds(name: Any) -> bool:
    return any(word in str(name).lower() for word in ("bnds", "bounds", "vertices"))


def arranged(array: Field, dataset: Any, notes: Notes, crs: Any = None) -> Field:
    """With named axes, positions and dates. No values are read."""
    array = projections.with_crs(array, array.coords if dataset is None else dataset.variables, crs)
    field = grids.orient(projections.placed(axes.name_axes(array)), notes)
    return dating.dated(field, dataset, notes)
