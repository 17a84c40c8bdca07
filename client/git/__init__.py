"""Reads a git repository. Standard library only, because hooks use it too."""
