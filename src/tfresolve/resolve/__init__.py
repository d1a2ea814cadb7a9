"""From a `Request` to a `Lock` for each of its platforms."""
