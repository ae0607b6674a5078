"""Measures that need no training: a speaker against the controls, and against earlier visits."""
