"""Works out from a repository what to ask for, and how to change that after a failure."""
