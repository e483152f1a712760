"""The paper's first test: a network with no input that must give a repeating pattern."""
