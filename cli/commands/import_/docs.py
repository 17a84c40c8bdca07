from cortex_memory.cli.output import warn
from cortex_memory.client.docs.importing import import_docs
from cortex_memory.client.follow.sync import catch_up
from cortex_memory.client.workspace import Workspace


def command() -> None:
    """Import decision records, AGENTS.md, CLAUDE.md and other Markdown. Later edits are followed."""
    with Workspace.open() as workspace:
        catch_up(workspace)
        report = import_docs(workspace)
    print(f"Read {report.files:,} files: {report.decisions:,} decisions and {report.knowledge:,} notes.")
    warn(f"Not imported: {refusal}" for refusal in report.refused)
