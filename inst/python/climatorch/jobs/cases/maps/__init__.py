"""Applying a model of cases to a whole scene."""
