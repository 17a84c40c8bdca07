"""The entry point. It imports as little as it can before it knows the subcommand."""

import sys


def main() -> None:
    from cortex_memory.cli.app import run

    run(sys.argv[1:])
