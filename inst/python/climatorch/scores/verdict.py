"""The one sentence that says whether a model beats its baselines."""

from typing import Any

import pandas as pd

ERROR_NAMES = {
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
    "scaled rmse": "root mean squared error, relative to each place's spread,",
}


def verdict_of(summary: pd.DataFrame) -> str:
    """A sentence for each row. It is empty for a fit without scores, or from format 1."""
    if "best_baseline" not in summary:
        return ""
    return "\n".join(_sentence(row, len(summary) > 1) for _, row in summary.iterrows())


def _sentence(row: Any, is_one_of_several: bool) -> str:
    edge = "skill" if row["compared_by"] in ERROR_NAMES else "gain"
    size, low, high = (row[edge + part] for part in ("", "_low", "_high"))
    outcome = "beats" if low > 0 else "loses to" if high < 0 else "ties with"
    subject = "model, as scored before this refit," if row.get("is_refit") else "model"
    subject = f"For {row['variable']}, the {subject}" if is_one_of_several else f"The {subject}"
    opening = f"{subject} {outcome} its best baseline, {row['best_baseline']}"
    if pd.isna(size):
        return f"{opening}: neither has a score that can be compared."
    if edge == "skill":
        side = "lower" if size >= 0 else "higher"
        change = f"{ERROR_NAMES[row['compared_by']]} is {abs(size):.1%} {side}"
    else:
        change = f"{row['compared_by']} is {abs(size):.3f} {'higher' if size >= 0 else 'lower'}"
    if pd.isna(low):
        return f"{opening}: its {change}, on too few rows for an interval."
    form = "{:.1%}" if edge == "skill" else "{:.3f}"
    ends = (low, high) if size >= 0 else (-high, -low)
    return f"{opening}: its {change} (95% interval {' to '.join(map(form.format, ends))})."
