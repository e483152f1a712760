"""The thesis's analyses of an experiment on the crayfish, and its published tables."""
