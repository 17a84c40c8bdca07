"""Connections, migrations and the embedded cluster."""
