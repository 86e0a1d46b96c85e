"""Comparing the units of two fields."""

import re

from climatorch.core.errors import InputError

# Where each scale has its zero, in kelvin.
TEMPERATURE_ZEROS = {"k": 0.0, "kelvin": 0.0, "c": 273.15, "celsius": 273.15}


def _spelling(units: str) -> str:
    plain = re.sub(r"^(degrees?|deg|°)|[\s_*^]", "", units.lower())
    return re.sub(r"/([a-z]+)$", r"\1-1", plain)


def offset_to(wanted: str, units: str, name: str, owner: str) -> float:
    """What to add to values in `units`. Units that are not stated are taken to agree."""
    source, target = _spelling(units), _spelling(wanted)
    if not source or not target or source == target:
        return 0.0
    if source in TEMPERATURE_ZEROS and target in TEMPERATURE_ZEROS:
        return TEMPERATURE_ZEROS[source] - TEMPERATURE_ZEROS[target]
    raise InputError(f"'{name}' is in '{units}', but {owner} has it in '{wanted}'. Convert it.")
