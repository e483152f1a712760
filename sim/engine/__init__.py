"""The machinery that compiles any network together with any world, and runs 16 trials at once."""
