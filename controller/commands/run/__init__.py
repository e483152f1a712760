"""`controller --genome`: run a genome in trials, on a gantry or on the user's own robot."""
