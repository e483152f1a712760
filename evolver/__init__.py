"""Searches, runs and the `evolver` command."""
