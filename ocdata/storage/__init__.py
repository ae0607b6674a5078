"""A study's folder: its settings, and writes that land whole."""
