"""Splitting, scoring and baselines."""
