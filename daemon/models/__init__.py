"""The optional models that the daemon runs or calls."""
