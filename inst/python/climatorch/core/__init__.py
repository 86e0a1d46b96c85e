"""Errors, notes, checks, the model file and the cluster: what every other layer stands on."""
