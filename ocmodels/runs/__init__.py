"""Stored runs: planning, training, auditing, comparing and predicting."""
