"""From a camera to the few pixels that a genome reads."""
