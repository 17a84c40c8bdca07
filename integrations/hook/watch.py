"""`Watch` lives in `client/guard/`, where the local agent can reach it too."""

from cortex_memory.client.guard.watch import Before, Watch

__all__ = ["Before", "Watch"]
