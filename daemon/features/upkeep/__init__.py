"""Keeping memory true: corrections, links, conflicts, purges and reflection."""
