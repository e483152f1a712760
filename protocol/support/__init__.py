"""Errors, files, settings and the frame of a command: what every package needs, and no robot."""
