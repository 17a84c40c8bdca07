"""What Cortex keeps on this machine outside Postgres: settings, tokens, the daemon's lock and the spool."""
