"""Extractors and the store that caches their arrays."""
