"""The program on the gantry's computer: camera in, G-code out, at a fixed rate."""
