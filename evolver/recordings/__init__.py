"""Reading what robots did from a recording."""
