"""The virtual rig's motion board, in three dialects of Grbl."""
