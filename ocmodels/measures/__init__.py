"""Clarity without labels or training, and one speaker followed over visits."""
