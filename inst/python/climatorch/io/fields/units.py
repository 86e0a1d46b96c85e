"""Converting between the units of two fields."""

import re
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.io.fields.axes import Field

# What files mean by these, where UDUNITS reads a coulomb, a millibarn or nothing.
ALIASES = {
    **dict.fromkeys(("k", "kelvin"), "K"),
    **dict.fromkeys(("c", "celsius"), "degC"),
    **dict.fromkeys(("f", "fahrenheit"), "degF"),
    **dict.fromkeys(("mb", "millibars", "hpa"), "hPa"),
}
DIFFERENCE = "difference in "
# In kelvin. No air is as cold, and no anomaly as large.
COLDEST = 100


def _spelling(units: str) -> str:
    return re.sub(r"^(degrees?|deg|°)|[\s_*^]", "", units.lower())


def of(field: Field) -> str:
    """The units, marked if the values are differences, to which no offset applies."""
    units = str(field.attrs.get("units", ""))
    if (scale := ALIASES.get(_spelling(units))) not in ("K", "degC", "degF"):
        return units
    words = f"{field.name} {field.attrs.get('long_name')} {' '.join(field.attrs)}".lower()
    is_difference = "anom" in words
    if scale == "K" and not is_difference:
        last_map = np.abs(field[(-1,) * (field.ndim - 2)].values)
        is_difference = 0 < np.fmax.reduce(last_map, None) < COLDEST
    return DIFFERENCE + units if is_difference else units


def conversion(wanted: str, units: str, name: str, owner: str) -> tuple[float, float]:
    """The scale and the offset. Units that are not stated are taken to agree."""
    is_difference = DIFFERENCE in units + wanted
    units, wanted = (text.removeprefix(DIFFERENCE) for text in (units, wanted))
    if not units.strip() or not wanted.strip() or _spelling(units) == _spelling(wanted):
        return 1.0, 0.0
    cf_units = import_extra("cf_units", "fields")
    try:
        with cf_units.suppress_errors():
            source, target = (
                cf_units.Unit(ALIASES.get(_spelling(text), text.replace("**", "^")))
                for text in (units, wanted)
            )
            zero, one = source.convert(np.array([0.0, 1.0]), target)
    except ValueError as error:
        raise InputError(
            f"'{name}' is in '{units}', but {owner} has it in '{wanted}'. Convert its values, and "
            "give them to as_field() with those `units`."
        ) from error
    return float(one - zero), 0.0 if is_difference else float(zero)


def values_in(wanted: str, field: Field, name: str, owner: str) -> Any:
    if wanted.removeprefix(DIFFERENCE) == field.attrs.get("units", ""):
        return field.data
    scale, offset = conversion(wanted, of(field), name, owner)
    return field.data * np.float32(scale) + np.float32(offset)
