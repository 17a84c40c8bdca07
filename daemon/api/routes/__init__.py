"""One module per group of routes. Each module's `router` is mounted."""
