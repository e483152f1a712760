"""A virtual rig: a Grbl board on a pseudo-terminal and a camera on loopback. It shares no model with the simulation."""
