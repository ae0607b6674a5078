"""A synthetic corpus to try the tool on."""
