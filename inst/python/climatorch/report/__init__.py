"""Plots, and the facts that reports show."""
