"""From files and flags to a `Request`."""
