"""The fully connected networks, whose genes are real numbers."""
