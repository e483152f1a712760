"""A real rig as both ends know it: its file, a genome's scene laid out on it, and the world that it amounts to."""
