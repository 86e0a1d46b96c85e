"""Samples that are the time steps of a gridded field."""
