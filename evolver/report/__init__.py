"""Pictures of genomes and trials."""
