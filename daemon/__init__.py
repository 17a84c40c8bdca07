"""The server that owns Postgres, search and events."""
