"""Entities, answers with citations, and facts that a chat model finds."""
