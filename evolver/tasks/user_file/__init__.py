"""Tasks from users' own Python files."""
