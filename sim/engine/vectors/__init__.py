"""What teaches numba to hold one trial in each lane of a vector."""
