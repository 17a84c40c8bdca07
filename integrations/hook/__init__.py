"""`cortex hook`. It runs on every prompt and tool call, so it imports only the standard library."""
