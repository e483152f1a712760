"""What all tasks share whose episodes run in Python, round the compiled step."""
