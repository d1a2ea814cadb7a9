"""From a `Lock` to an environment."""
