"""Seeded damage to good input, for the parsers that Cortex wrote itself."""
