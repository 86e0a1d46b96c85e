"""The future of a record."""
