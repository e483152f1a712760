"""The parts of the search for real genes: the CMA-ES library, and the shapes of network that it is tried on."""
