"""What else could explain a result."""
