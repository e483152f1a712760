"""A run in its folder: starting it, logging it, and resuming it."""
