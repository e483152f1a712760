"""The world that a user's task file becomes."""
