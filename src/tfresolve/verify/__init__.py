"""From an environment to a `Report` on whether it works."""
