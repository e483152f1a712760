"""The envelope round everything that moves: finding the position, stopping, and remembering where."""
