"""What each command does, imported only once it is chosen so that `--help` answers at once."""
