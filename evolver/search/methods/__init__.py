"""The built-in searches, and the parts that only they use."""
