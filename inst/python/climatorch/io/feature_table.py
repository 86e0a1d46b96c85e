"""Where a wide table of features enters."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError, InputTypeError
from climatorch.core.notes import Notes
from climatorch.io.categories import Levels, input_numbers, source_columns
from climatorch.io.missing import READ_AS_MISSING, Codes, blank_codes
from climatorch.io.tables import column, require_columns


def read_feature_table(
    frame: pd.DataFrame,
    names: Sequence[Any],
    key: Hashable,
    notes: Notes,
    levels: Levels,
    codes: Codes,
) -> pd.DataFrame:
    """Return the named columns as numbers, indexed by `key` where the table has it."""
    if not len(names):
        raise InputError("The table has no feature columns.")
    require_columns(frame, source_columns(names, levels))
    values = np.array([input_numbers(frame, name, levels) for name in names])
    blanked = np.array([blank_codes(row, codes) for row in values])
    notes.add(blanked.sum(), "value", READ_AS_MISSING, pd.Index(names)[blanked > 0])
    return pd.DataFrame(values.T, index=row_ids(frame, key), columns=names)


def frame_from_array(data: Any) -> pd.DataFrame:
    """Features without names, of shape (cases, features)."""
    try:
        return pd.DataFrame(check_array(data, dtype=float, ensure_all_finite=False))
    except TypeError as error:
        raise InputTypeError(str(error)) from error
    except ValueError as error:
        raise InputError(str(error)) from error


def row_ids(frame: pd.DataFrame, key: Hashable) -> pd.Index:
    if key is None or key not in frame.columns:
        return frame.index
    ids = pd.Index(column(frame, key).tolist(), name=key)
    if ids.has_duplicates:
        raise InputError(
            f"A table of features has one row for each series, but '{key}' repeats "
            f"{quoted(ids[ids.duplicated()].unique())}. If this is a long table of series, name "
            "its time column with `index`."
        )
    return ids
