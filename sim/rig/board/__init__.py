"""The virtual rig's motion board, which runs Grbl or one of its relatives."""
