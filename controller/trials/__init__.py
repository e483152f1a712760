"""Running a genome in trials, and telling whoever watches."""
