"""What the evolver and the controller share."""
