"""A study folder: its settings, safe writes, verification and withdrawal."""
