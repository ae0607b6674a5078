"""Tables as people save them, read into canonical text."""
