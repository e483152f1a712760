"""The serial protocol: from bytes to a board that can be asked, watched and stopped."""
