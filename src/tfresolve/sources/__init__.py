"""Fetches packages and their metadata from indexes, channels and git, through a cache."""
