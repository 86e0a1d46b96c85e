"""A class for each image."""
