"""Simulating responses, such as flow, from their drivers."""
