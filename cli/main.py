"""The entry point. It imports as little as it can before it knows the subcommand."""

import sys


def main() -> None:
    if (
        sys.argv[1:2] == ["hook"] and "--help" not in sys.argv
    ):  # no flag is an error: that would block the agent
        from cortex_memory.cli.hook.run import run as run_hook

        run_hook()
    from cortex_memory.cli.app import run

    run(sys.argv[1:])
