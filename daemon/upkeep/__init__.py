"""Keeping memory true: corrections, links, reversals, use and reflection."""
