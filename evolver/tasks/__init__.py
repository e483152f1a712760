"""Tasks from outside the project: a user's file, or a Gymnasium environment."""
