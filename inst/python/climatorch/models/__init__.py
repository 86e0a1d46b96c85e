"""One estimator for each job, and the model file."""
