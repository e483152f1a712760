"""`controller init`: find the board and the camera, ask for the rest, and write a rig file."""
