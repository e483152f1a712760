"""Watching robots and evolutions live."""
