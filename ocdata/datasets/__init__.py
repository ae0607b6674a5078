"""Frozen, named selections of the manifest."""
