"""The `oc` command, with the schemas, templates and recipes that ship with it."""
