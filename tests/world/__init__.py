"""A real index and a real channel on loopback, made of tiny generated packages."""
