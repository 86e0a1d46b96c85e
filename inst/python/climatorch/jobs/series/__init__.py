"""A class or a number for each series."""
