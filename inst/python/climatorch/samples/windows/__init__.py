"""Samples that are stretches of a record, each ending at a forecast's origin."""
