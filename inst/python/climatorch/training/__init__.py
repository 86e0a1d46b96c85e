"""The one training loop, its options and its devices."""
