"""Holds one script for each framework, which runs the steps of `verify` in an environment."""
