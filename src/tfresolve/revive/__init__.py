"""Work out what a repository needs from the evidence in it, and how to mend what then fails."""
