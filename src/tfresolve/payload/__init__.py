"""Holds the scripts that run inside locked environments, on Python 2.7 to today's."""
