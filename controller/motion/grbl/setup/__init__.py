"""How a board is set up: reading that, judging it and changing it."""
