"""Keeping a study sound: verifying, correcting, withdrawing and collecting garbage."""
