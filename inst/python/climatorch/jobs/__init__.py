"""The estimators. Each joins a kind of sample to a kind of target, with defaults and baselines."""
