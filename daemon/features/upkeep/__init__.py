"""Keeping memory true: corrections, links, conflicts and reflection."""
