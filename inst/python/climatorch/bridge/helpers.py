"""Public functions that R calls as they are."""

from typing import Any

import numpy as np
import pandas as pd

import climatorch
from climatorch.prepare.periods import Periods


def forward(function: str, **arguments: Any) -> Any:
    """Return the function's result, with a vector as a table of one column."""
    result = getattr(climatorch, function)(**arguments)
    result = result.tables if isinstance(result, Periods) else result
    return pd.DataFrame({"values": result}) if isinstance(result, np.ndarray) else result
