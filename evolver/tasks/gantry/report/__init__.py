"""What reports say and show of the gantry."""
