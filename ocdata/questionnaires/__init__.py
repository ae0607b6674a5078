"""Questionnaire definitions and their scoring."""
