"""Numbered SQL files, applied in order when the daemon starts."""
