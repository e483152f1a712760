"""Tasks that are handed to the Python API, as a function or as an environment."""
