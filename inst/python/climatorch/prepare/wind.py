"""Wind as a vector."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.io.tables import as_frame, coded, column, numbers, with_columns

COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
NO_DIRECTION = ("CALM", "C", "VRB", "VAR", "VARIABLE", "NA", "N/A", "")


def add_wind_vector(
    data: Any, speed: Hashable, direction: Hashable, prefix: str = "wind"
) -> pd.DataFrame:
    """Add `<prefix>_x` and `<prefix>_y`: how fast the air moves east and north.

    A model cannot know that 359 degrees is next to 1, nor that direction means nothing in a calm.

    Parameters
    ----------
    data : data frame
    speed : column name
        A negative speed, such as -9999, is missing.
    direction : column name
        Degrees clockwise from north that the wind blows from. Outside 0 to 360, it is missing.
        Or points of the compass, such as "NNW". "Calm" and "VRB" (variable) have no direction.
    prefix : str
    """
    frame = as_frame(data)
    speeds, degrees = numbers(column(frame, speed)), _degrees(column(frame, direction))
    is_calm = speeds == 0
    impossible = (speeds < 0) | np.isinf(speeds) | (~is_calm & ((degrees < 0) | (degrees > 360)))
    with reported_notes() as notes:
        reason = f"of '{speed}' or '{direction}' read as missing, being out of range"
        notes.add(impossible.sum(), "value", reason)
    angles = np.radians(np.where(impossible, np.nan, np.where(is_calm, 0, degrees)))
    vector = {f"{prefix}_x": -speeds * np.sin(angles), f"{prefix}_y": -speeds * np.cos(angles)}
    return with_columns(frame, vector)


def _degrees(directions: pd.Series) -> np.ndarray:
    codes, distinct = coded(directions)
    if types.is_numeric_dtype(directions) or not any(isinstance(one, str) for one in distinct):
        return numbers(directions)
    known = dict.fromkeys(NO_DIRECTION, np.nan) | {
        point: 22.5 * position for position, point in enumerate(COMPASS.split())
    }
    texts = pd.Series([str(one).strip().upper() for one in distinct])
    degrees = texts.map(known).fillna(pd.to_numeric(texts, errors="coerce"))
    if (unread := degrees.isna() & ~texts.isin(known)).any():
        raise InputError(
            f"Column '{directions.name}' holds '{distinct[unread.argmax()]}', which is neither "
            "degrees nor a point of the compass such as 'NNW'."
        )
    return np.append(degrees, np.nan)[codes]
