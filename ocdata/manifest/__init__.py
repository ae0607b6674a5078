"""The validated tables of a study."""
