"""Files that run inside locked environments. Each stands alone, on Python 2.7 to today's."""
