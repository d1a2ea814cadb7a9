"""Plain values that every layer shares. Nothing here reads the disk or the network."""
