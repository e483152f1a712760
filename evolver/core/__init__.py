"""What a task is, and how one search is run and judged on it. It touches no file and no terminal."""
