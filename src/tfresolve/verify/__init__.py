"""Tests an installed environment, and gives a `Report` on whether it works."""
