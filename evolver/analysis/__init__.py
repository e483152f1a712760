"""Taking a genome apart: what matters in it, how it steers, and where it fails."""
