"""Limits, folders and tables, which know nothing of evolution."""
