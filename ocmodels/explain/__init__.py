"""What a run's models looked at."""
