"""The papers' experiments, tables and figures, on a user's own data."""
