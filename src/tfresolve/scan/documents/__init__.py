"""Reads what READMEs, Dockerfiles, CI files and shell scripts say about packages."""
