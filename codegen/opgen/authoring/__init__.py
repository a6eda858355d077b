"""The commands that help to write specs: init, new, import, list and schema."""
