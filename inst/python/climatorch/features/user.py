"""The user's own feature functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from climatorch.core.errors import InputError


@dataclass(frozen=True)
class MainProcessFunction:
    """Marks a function that cannot travel to a worker, as one written in R cannot."""

    function: Callable[..., Any]
    text: str = ""

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def __deepcopy__(self, memo: dict[int, Any]) -> "MainProcessFunction":
        return self


class UserSet:
    name = "user"
    undefined_when = "the function returned no finite number"

    def __init__(self, functions: Any) -> None:
        is_named = isinstance(functions, Mapping) and all(
            isinstance(name, str) and name and callable(function)
            for name, function in functions.items()
        )
        if not is_named:
            raise InputError(
                "`features` must give each function a name: a dict in Python, a named list in R."
            )
        self.functions = dict(functions)
        self.columns = list(functions)
        self.runs_in_workers = not any(
            isinstance(function, MainProcessFunction) for function in functions.values()
        )

    def compute(self, series: Sequence[np.ndarray], period: int) -> np.ndarray:
        return np.array([[self._call(name, one) for name in self.columns] for one in series])

    def fingerprints(self, series: Sequence[np.ndarray]) -> list[list[str]]:
        """Each function's code, and its values on a few series, which reflect all that it uses."""
        known = [one[~np.isnan(one)].astype(float) for one in series if not np.isnan(one).all()]
        return [
            [name, _code_of(function), *(f"{self._call(name, one):.10g}" for one in known)]
            for name, function in self.functions.items()
        ]

    def source(self) -> None:
        return None

    def _call(self, name: str, series: np.ndarray) -> float:
        try:
            # A copy, since the function may change its argument.
            result = self.functions[name](series.copy())
        except Exception as error:
            raise InputError(
                f"The feature function '{name}' failed on a series of {len(series):,} values: "
                f"{error}"
            ) from error
        value = np.asarray(np.nan if result is None else result)
        if value.size != 1 or value.dtype.kind not in "biuf":
            found = f"{value.size} values" if value.size != 1 else repr(result)
            raise InputError(f"The feature function '{name}' must return one number, not {found}.")
        return float(value.item())


def _code_of(function: Any) -> str:
    if (code := getattr(function, "__code__", None)) is None:
        return str(joblib.hash(getattr(function, "text", "")))
    constants = [value for value in code.co_consts if isinstance(value, int | float | str | tuple)]
    return str(joblib.hash(repr([code.co_code, code.co_names, constants])))
