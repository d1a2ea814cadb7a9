"""Where packages come from: indexes, channels, and the cache in front of them."""
