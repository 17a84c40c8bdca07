"""Connects a repository's agent clients to Cortex, as a plan of small, reversible file edits."""
