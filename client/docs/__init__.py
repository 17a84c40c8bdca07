"""Reads what a repository already says in Markdown into decisions and knowledge."""
