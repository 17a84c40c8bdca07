"""Reading a repository's documents: which files, which version of each, and what it says."""
