"""Gridded fields. xarray and its back ends are optional, so each is imported when first used."""
