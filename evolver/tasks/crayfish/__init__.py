"""The crayfish of the 2006 thesis, whose behaviours inhibit one another, and the thesis's analyses of it."""
