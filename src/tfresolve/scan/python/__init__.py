"""Reads Python code of any version: each file alone first, and then the imports between files."""
