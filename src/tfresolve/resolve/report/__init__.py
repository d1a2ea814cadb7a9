"""Put the resolver's reasons into words. No other part of it writes a sentence about them."""
