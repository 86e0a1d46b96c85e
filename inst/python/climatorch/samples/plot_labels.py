"""How the plots of forecasts and of simulations name their band and their panels."""

import pandas as pd


def with_level(table: pd.DataFrame, level: float) -> pd.DataFrame:
    """So that a plot can name the interval."""
    table.attrs["level"] = float(level)
    return table


def band_name(level: float | None) -> str:
    return "interval" if level is None else f"{100 * level:g}% interval"


def panel_name(name: tuple, position: int, n_panels: int, n_shown: int) -> str:
    return ", ".join(map(str, name)) + f" ({position} of {n_panels})" * (n_panels > n_shown)
