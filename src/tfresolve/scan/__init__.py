"""Gathers facts about a repository by parsing its files, never by running them."""
