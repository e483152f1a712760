"""Worlds, and the machinery that runs them fast."""
