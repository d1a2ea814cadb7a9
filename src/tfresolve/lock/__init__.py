"""A lock: the value, its three files, and the audit that it must pass."""
