"""The gantry robot of the 1998 paper, which must reach a triangle and ignore a rectangle."""
