"""What finds, loads, prunes, checks and steps a network of any kind."""
