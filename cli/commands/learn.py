import time

from cortex_memory.cli.options import Project
from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render

GROUP = "Agents"


def command(project: Project = None, as_json: Json = False) -> None:
    """Turn past conversations into proposed notes: `reflect`, waiting for the chat model if there is one."""
    with Workspace.open(project=project) as workspace:
        client = workspace.client
        curation.reflect(client, dry_run=False)
        if "extract" in (status := client.status()).busy:
            warn(["The chat model is reading the conversations. It goes on if you interrupt this."])
        while "extract" in status.busy:
            time.sleep(0.5)
            status = client.status()
        proposals = client.memories(status="proposed", category="lesson", limit=100)
    if failure := status.failing.get("extract"):
        warn([f"The chat model failed, and will be tried again: {failure}"])
    entries = [render.entry(note, note.body) for note in proposals.memories]
    hint = "Settle each with `cortex reflect --accept ID` or `--dismiss ID`, or in `cortex ui`."
    show(proposals, as_json, "\n".join([*entries, hint]) if entries else "No note is proposed.")
