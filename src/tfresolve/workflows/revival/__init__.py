"""`revive`: gather the evidence, solve for it, and try the result in rounds."""
