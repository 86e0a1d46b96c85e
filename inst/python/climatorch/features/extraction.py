"""From series to a table of features."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, flag, one_of, quoted, whole_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.parts import storable
from climatorch.features import runner
from climatorch.features.provenance import Provenance
from climatorch.features.sets import DEFAULT_SETS, LIBRARY_SETS, THEFT_ONLY_SETS
from climatorch.features.theft import TheftSet
from climatorch.features.user import UserSet
from climatorch.io.panel import Panel
from climatorch.io.series import read_series
from climatorch.samples.cases.series import fill_gaps
from climatorch.time.axis import KATS_PERIOD, TimeAxis

ENGINES = ("python", "theft")
Functions = Mapping[str, Callable[[np.ndarray], float]]


@storable("feature_settings")
@dataclass(frozen=True)
class FeatureSettings:
    """Everything that decides the columns and their values, except the user's own functions."""

    sets: tuple[str, ...]
    z_score: bool
    period: int
    engine: str

    @classmethod
    def resolve(
        cls, axis: TimeAxis | None, sets: Any, z_score: Any, period: Any, engine: Any
    ) -> "FeatureSettings":
        known = [*LIBRARY_SETS, *THEFT_ONLY_SETS]
        if period is None:
            period = axis.feature_period() if axis else KATS_PERIOD
        return cls(
            tuple(dict.fromkeys(one_of(name, "sets", known) for name in as_list(sets))),
            flag(z_score, "z_score"),
            whole_number(period, "period", low=2),
            one_of(engine, "engine", ENGINES),
        )

    def goes_to_theft(self, name: str) -> bool:
        if name in THEFT_ONLY_SETS or self.engine != "theft":
            return name in THEFT_ONLY_SETS
        # theft sorts each series by value before tsfresh sees it, and real Kats is rarely at hand.
        return name != "tsfresh" and (name != "kats" or find_spec("kats") is not None)


def compute_features(
    panel: Panel,
    settings: FeatureSettings,
    functions: Functions | None,
    n_jobs: int | None,
    notes: Notes,
) -> pd.DataFrame:
    """One row for each series. Each variable's gaps are filled on their own."""
    calculators = calculators_for(settings, functions, panel.axis)
    variables = [fill_gaps(panel.variable(i), notes) for i in range(len(panel.variables))]
    series = [values[:, 0] for variable in variables for values in variable]
    computed = runner.run(calculators, series, settings.z_score, settings.period, n_jobs)
    tables = []
    for calculator in calculators:
        blocks = np.split(computed[calculator.name], len(variables))
        for name, variable, block in zip(panel.variables, variables, blocks, strict=True):
            prefix = calculator.name if len(variables) == 1 else f"{calculator.name}_{name}"
            columns = [f"{prefix}_{column}" for column in calculator.columns]
            tables.append(pd.DataFrame(block, index=panel.ids, columns=columns))
            _note_undefined(tables[-1], variable, calculator.undefined_when, notes)
    sources = {one.name: source for one in calculators if (source := one.source())}
    decisive = {"z_score": settings.z_score} | (
        {"period": settings.period} if "kats" in settings.sets else {}
    )
    return Provenance(sources, decisive).attach(pd.concat(tables, axis=1))


def calculators_for(
    settings: FeatureSettings, functions: Functions | None, axis: TimeAxis | None
) -> list[runner.Calculator]:
    calculators: list[runner.Calculator] = [
        TheftSet(name, axis) if settings.goes_to_theft(name) else LIBRARY_SETS[name]
        for name in settings.sets
    ]
    if functions:
        calculators.append(UserSet(functions))
    if not calculators:
        raise InputError("There is nothing to compute: give `sets`, `features` or both.")
    return calculators


def _note_undefined(table: pd.DataFrame, variable: Panel, cause: str, notes: Notes) -> None:
    present = variable.lengths > 0
    flat = present & np.array([len(one) == 0 or one.min() == one.max() for one in variable])
    reason = f"of {quoted(variable.variables)} left with NA features for having only one value"
    notes.add(flat.sum(), "series", reason, variable.named(flat))
    undefined = table.isna().to_numpy() & (present & ~flat)[:, None]
    everywhere = undefined.sum(axis=0) == max(1, (present & ~flat).sum())
    notes.add(
        everywhere.sum(),
        "feature",
        f"left NA for every series ({cause})",
        table.columns[everywhere],
    )
    affected = undefined[:, ~everywhere].any(axis=1)
    names = quoted(table.columns[undefined.any(axis=0) & ~everywhere], limit=2)
    notes.add(
        affected.sum(), "series", f"left with NA in {names} ({cause})", variable.ids[affected]
    )


def extract_features(
    X: Any,
    sets: Sequence[str] | str | None = DEFAULT_SETS,
    *,
    z_score: bool = False,
    period: int | None = None,
    features: Functions | None = None,
    engine: str = "python",
    value: Any = None,
    key: Hashable = None,
    index: Hashable = None,
    n_jobs: int | None = None,
    cluster: Any = None,
    missing_codes: Any = None,
) -> pd.DataFrame:
    """Compute the features of each series.

    Inner gaps are interpolated first. What is undefined for a series is NaN. Both are reported
    once, as a `DataNote` warning.

    Parameters
    ----------
    X : array of shape (cases, time) or (cases, channels, time), list of arrays, or data frame
        The series, of any lengths. A data frame is long where `index` is given, and otherwise
        has a series in each row.
    sets : sequence of str
        Any of "catch22", "catch24", "kats", "tsfel" and "tsfresh", and, through R and theft,
        "feasts", "tsfeatures", "quantiles", "moments" and "hctsa".
    z_score : bool
        Standardise each series first.
    period : int, optional
        The seasonal period of the Kats features. By default it comes from the time index: the
        steps in a year for monthly or quarterly data, in a day for sub-daily data, and otherwise 7.
    features : dict of str to callable, optional
        Your own functions. Each takes a 1-D array and returns one number.
    engine : {"python", "theft"}
        "theft" hands catch22 and TSFEL to theft too.
    value, key, index : column names, optional
        The measured column or columns, the series' id and the time, in a long data frame.
    n_jobs : int, optional
        Worker processes. By default all cores, once the job is large enough to repay them.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers take the place of `n_jobs`.
    missing_codes : float or sequence of float, optional
        The values that mean "missing"; `[]` for none. By default customary codes, such as -9999
        and 999.9, are found where they stand far outside the other values.

    Returns
    -------
    DataFrame of shape (cases, features)
        Indexed by series, in the order of the keys. Columns are "<set>_<name>" or, with several
        variables, "<set>_<variable>_<name>".
    """
    with reported_notes() as notes, on_cluster(cluster):
        panel, _ = read_series(X, value, key, index, notes, (), missing_codes)
        settings = FeatureSettings.resolve(panel.axis, sets, z_score, period, engine)
        return compute_features(panel, settings, features, n_jobs, notes)
