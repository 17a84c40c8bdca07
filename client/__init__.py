"""The repository's side: the typed client, git, and the operations that every surface calls."""
