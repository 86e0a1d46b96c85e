"""Linear models that are solved exactly: the one ridge path, EOFs and blending."""
