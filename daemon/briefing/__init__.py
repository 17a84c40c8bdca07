"""Briefings: sections of memories, packed into a budget."""
