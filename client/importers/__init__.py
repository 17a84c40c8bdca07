"""Files that become memories."""
