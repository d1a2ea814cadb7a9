"""What is known about frameworks, libraries and hardware: `constraints/`, as typed values."""
