"""What clients and the daemon agree on: wire models, limits, errors, redaction, and the one renderer."""
