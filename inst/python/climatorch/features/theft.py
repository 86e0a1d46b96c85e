"""Feature sets computed by the R package theft."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, import_extra
from climatorch.core.errors import SetupError
from climatorch.features.provenance import Source, probe_series
from climatorch.features.sets import TOO_SHORT
from climatorch.time.axis import DAY, SECOND, TimeAxis

R_SCRIPT = Path(__file__).with_name("call_theft.R")
HOW_TO_GET_THEFT = 'Install it in R with `install.packages("theft")`.'
PROBE_DAYS = 3

Caller = Callable[..., dict[str, Any]]
_caller: Caller | None = None


def use_caller(caller: Caller) -> None:
    """Let an R process run the script itself: R cannot be started inside R."""
    global _caller
    _caller = caller


class TheftSet:
    """theft's columns vary with the series, so those of the probe series stand for all."""

    undefined_when = f"theft gave no value, as when {TOO_SHORT}"
    runs_in_workers = False

    def __init__(self, name: str, axis: TimeAxis | None) -> None:
        self.name = name
        axis = axis or TimeAxis()
        self._months = axis.step if axis.unit == "month" else 0
        self._seconds = axis.step / SECOND if axis.unit in ("clock", "elapsed") else 0
        steps_per_day = int(DAY / SECOND / self._seconds) if self._seconds >= 60 else 0
        probed = self._call([probe_series(max(240, PROBE_DAYS * steps_per_day))], [])
        self.columns: list[str] = as_list(probed["names"])
        self._source = Source(as_list(probed["library"])[0], as_list(probed["values"]))

    def compute(self, series: Sequence[np.ndarray], period: int) -> np.ndarray:
        values = self._call(series, self.columns)["values"]
        return np.array(values, dtype=float).reshape(len(series), -1)

    def source(self) -> Source:
        return self._source

    def _call(self, series: Sequence[np.ndarray], columns: list[str]) -> dict[str, Any]:
        lengths = np.array([len(one) for one in series], dtype=np.int32)
        arguments = (np.concatenate(series), lengths, self.name, self._months, self._seconds)
        result = (_caller or _call_through_rpy2)(*arguments, columns)
        match as_list(result.get("problem")):
            case ["absent"]:
                raise SetupError(
                    f"The '{self.name}' features need the R package theft. {HOW_TO_GET_THEFT}"
                )
            case [problem]:
                raise SetupError(f"theft could not compute the '{self.name}' features: {problem}")
        return result


def _call_through_rpy2(
    values: np.ndarray, lengths: np.ndarray, name: str, months: int, seconds: float, columns: Any
) -> dict[str, Any]:
    try:
        r = import_extra("rpy2.robjects", "theft")
    except (SetupError, RuntimeError, OSError, ValueError) as error:
        raise SetupError(
            f"The '{name}' features come from the R package theft, which Python reaches through "
            f"rpy2, and that failed: {error.__cause__ or error}. Install R from r-project.org, "
            'then run `pip install ".[theft]"` in the climatorch folder, and in R '
            '`install.packages("theft")`.'
        ) from error
    function = r.r["source"](str(R_SCRIPT)).rx2("value")
    vectors = r.FloatVector(values), r.IntVector(lengths)
    result = function(*vectors, name, months, seconds, r.StrVector(columns))
    return {key: list(value) for key, value in result.items()}
