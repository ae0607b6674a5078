"""Tasks, speaker splits, cross-validation, and metrics with intervals that count speakers."""
