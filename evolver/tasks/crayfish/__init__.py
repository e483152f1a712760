"""The crayfish as a problem, and the thesis's analyses of it."""
