"""Turn a `Request` into locks. `resolver.resolve` is the way in."""
