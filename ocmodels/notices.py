"""Sentences that every kind of output shares."""

RESEARCH_ONLY = "This is for research, not diagnosis."
SYNTHETIC = "This is synthetic data. Its results say nothing about real speech."
