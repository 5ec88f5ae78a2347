"""A release of synthetic rows: the rows, the noisy marginals, and how close they come."""
