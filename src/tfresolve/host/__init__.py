"""Detects this machine's hardware and folders, and the user's settings for pip and conda."""
