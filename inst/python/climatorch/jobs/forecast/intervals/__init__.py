"""From point forecasts to distributions and sample paths."""
