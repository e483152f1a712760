"""All that differs between Linux, macOS and Windows. Nothing outside this room asks which it is on."""
