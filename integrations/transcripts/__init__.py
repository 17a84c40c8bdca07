"""Reads the logs that agent clients keep. Hooks use it, so it imports only the standard library."""
