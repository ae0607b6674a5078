"""Decoding, identifying, measuring and storing sound."""
