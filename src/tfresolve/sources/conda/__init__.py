"""Solves and installs conda packages. Only this package imports py-rattler."""
