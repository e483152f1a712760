"""From files, flags and genomes to a task that is ready to run."""
