"""Drivers, and the responses that they cause at the same steps: a simulator's samples."""
