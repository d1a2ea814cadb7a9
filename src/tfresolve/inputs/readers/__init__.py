"""One reader for each format of input file. `formats` lists them, and picks one for a file."""
