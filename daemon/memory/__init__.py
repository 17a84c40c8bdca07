"""The write path, and reading memories back."""
