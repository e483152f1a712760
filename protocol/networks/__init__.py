"""What a genome means: each kind of network, decoded and stepped."""
