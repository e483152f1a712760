"""The drive for Grbl 1.1, grblHAL and FluidNC. Their commands, numbers and states never leave this folder."""
