"""From a dataset version to a stored run."""
