"""Loading a user's own Python file, noticing edits to it, and tracing its mistakes to their lines."""
