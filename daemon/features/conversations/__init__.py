"""Conversations: append-only messages, found through episodes and cited by range."""
