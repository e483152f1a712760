"""The minimal simulation of the Sussex gantry."""
