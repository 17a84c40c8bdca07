"""The one write path, reading memories back, jobs and events."""
