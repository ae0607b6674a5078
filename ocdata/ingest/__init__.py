"""From folders and sheets to the manifest."""
