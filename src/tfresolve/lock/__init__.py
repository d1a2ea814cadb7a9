"""A lock: its value, its file, its exports, and what can be told from it alone."""
