"""Figures with intervals that count speakers."""
