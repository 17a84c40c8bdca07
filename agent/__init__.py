"""A small coding agent for local models."""
