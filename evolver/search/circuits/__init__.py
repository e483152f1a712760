"""Breeding that treats a genome as a circuit, and changes one link, node or pixel at a time."""
