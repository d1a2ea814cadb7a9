"""Make a `Request` from options and input files. `gather.gather` is the way in."""
