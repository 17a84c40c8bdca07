"""Ties memories to the repository's history, as commits are rewritten and files change."""
