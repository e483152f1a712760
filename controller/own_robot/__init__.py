"""Running any genome on the user's own hardware, through one file of theirs."""
