"""Parsers for the formats of other tools. They reach no network, and run no code."""
