"""Results as HTML, for notebooks."""

import html
from collections.abc import Mapping

import pandas as pd

MOST_ROWS = 60


def as_html(lead: str, tables: Mapping[str, pd.DataFrame], n_open: int = 1) -> str:
    """The lines of `lead`, then each table that has rows. All but the first few are folded."""
    parts = [f"<p><strong>{html.escape(line)}</strong></p>" for line in lead.splitlines()]
    for at, (title, table) in enumerate((name, one) for name, one in tables.items() if len(one)):
        with pd.option_context("display.max_colwidth", None):
            rows = table.to_html(
                index=False, border=0, na_rep="", float_format="{:.4g}".format, max_rows=MOST_ROWS
            )
        opening = "<details open>" if at < n_open else "<details>"
        parts.append(f"{opening}<summary>{html.escape(title)}</summary>{rows}</details>")
    # Dollar signs in users' text are not mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
