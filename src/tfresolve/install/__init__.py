"""Installs a `Lock` as an environment."""
