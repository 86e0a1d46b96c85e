"""Held-out scores, comparisons, backtests and importance, for any job."""
