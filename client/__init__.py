"""The repository's side: the HTTP client, git, the repository's config and the spool."""
