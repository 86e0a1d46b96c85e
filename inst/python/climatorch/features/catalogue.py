"""The table of all features and their meanings."""

from collections.abc import Sequence
from importlib.util import find_spec

import pandas as pd

from climatorch.core.checks import as_list, one_of
from climatorch.features.sets import LIBRARY_SETS, THEFT_ONLY_SETS
from climatorch.features.theft import TheftSet
from climatorch.features.theft_meanings import theft_meaning
from climatorch.time.axis import TimeAxis


def list_features(sets: Sequence[str] | str | None = None) -> pd.DataFrame:
    """List features, with each one's set and a one-line meaning.

    Parameters
    ----------
    sets : sequence of str, optional
        By default, every installed set that Python computes. theft's own sets need theft.

    Returns
    -------
    DataFrame
        `set`, `name`, `column` (its name in a wide table) and `meaning`.
    """
    installed = [name for name, one in LIBRARY_SETS.items() if find_spec(one.library or "numpy")]
    names = [one_of(name, "sets", [*LIBRARY_SETS, *THEFT_ONLY_SETS]) for name in as_list(sets)]
    return pd.DataFrame(
        {"set": name, "name": feature, "column": f"{name}_{feature}", "meaning": meaning}
        for name in names or installed
        for feature, meaning in _meanings(name).items()
    )


def _meanings(name: str) -> dict[str, str]:
    if name in LIBRARY_SETS:
        return LIBRARY_SETS[name].module.MEANINGS
    monthly = TimeAxis("month", 1)
    return {feature: theft_meaning(name, feature) for feature in TheftSet(name, monthly).columns}


def meaning_of(column: str) -> str | None:
    """Of a column "<set>_<name>" or "<set>_<variable>_<name>"; None if it is not a known one."""
    set_name, _, rest = column.partition("_")
    if set_name in THEFT_ONLY_SETS:
        return theft_meaning(set_name, rest)
    if set_name not in LIBRARY_SETS or not find_spec(LIBRARY_SETS[set_name].library or "numpy"):
        return None
    meanings = _meanings(set_name)
    known = [name for name in meanings if f"_{rest}".endswith(f"_{name}")]
    return meanings[max(known, key=len)] if known else None
