"""Measuring the camera against the targets."""
