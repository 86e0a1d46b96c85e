"""Scores with their intervals, and what a job hands to an evaluation."""
