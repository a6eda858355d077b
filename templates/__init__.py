"""The Jinja templates, by output."""
