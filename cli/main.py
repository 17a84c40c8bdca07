"""The entry point. It imports as little as it can before it knows the subcommand."""

import sys


def main() -> None:
    # A hook takes any flag without complaint: a usage error would block the agent.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from cortex_memory.integrations.hook.run import run as run_hook

        run_hook()
    # httpx would load its own command line, and rich, click and pygments with it: a fifth of our start.
    sys.modules["httpx._main"] = None  # type: ignore[assignment]
    from cortex_memory.cli.app import run

    run(sys.argv[1:])
