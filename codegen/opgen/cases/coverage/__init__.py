"""Choosing which calls a suite should have."""
