"""Reads the versions that saved a model, without loading, running or unpickling any of it."""
