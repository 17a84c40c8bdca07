GROUP = "Agents"


def command() -> None:
    """Answer one of Claude Code's hooks, given the event's JSON on stdin. Always exits 0."""
    from cortex_memory.cli.hook.run import run

    run()  # `main` gets here first, without loading typer. This entry lists the command in --help.
