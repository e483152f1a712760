"""What the virtual camera sees: the scenery, its light, the lens and the exposure."""
