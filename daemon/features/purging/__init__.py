"""Removing words for good: `reach` works out what would go, and `purge` removes just that."""
