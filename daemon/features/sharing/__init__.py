"""Sharing through a git ref: this project's writes become records, and records become memories."""
