"""Text and frames in, times and scores out. This package knows nothing of storage."""
