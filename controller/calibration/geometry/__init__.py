"""Finding the camera, and the places of the targets, from where the targets were seen."""
