"""Carrying the daemon's records to and from a ref on a git remote. docs/sharing.md has the format."""
