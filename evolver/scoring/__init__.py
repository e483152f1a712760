"""Running genomes in trials, and summing their scores up with intervals."""
