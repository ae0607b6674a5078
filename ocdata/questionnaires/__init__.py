"""Questionnaires and rating scales: their definitions, and the scoring of forms."""
