"""The rig as its file describes it, and the genome's scene laid out on it."""
