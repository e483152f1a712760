"""A pattern generator: with no input, one output must be on for n steps, off for m, and so on."""
