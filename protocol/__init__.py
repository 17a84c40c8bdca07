"""What clients and the daemon agree on: wire models, limits, errors, settings and redaction."""
