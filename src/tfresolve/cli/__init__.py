"""The commands: their options, and all that they print."""
