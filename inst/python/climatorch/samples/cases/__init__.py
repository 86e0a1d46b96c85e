"""Samples that stand alone: series, rows of features and images."""
