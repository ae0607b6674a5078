"""The five validated tables of a study."""
