"""Cortex: project memory for coding agents."""
