"""This machine: its cards, its folders, and its settings for pip and conda."""
