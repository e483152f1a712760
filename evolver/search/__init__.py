"""Searches over genomes. They see scores, never the task."""
