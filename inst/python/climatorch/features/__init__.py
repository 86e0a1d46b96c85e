"""Feature sets, and the runner that computes them for many series. Nothing here imports torch."""
