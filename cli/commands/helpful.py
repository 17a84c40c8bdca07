from cortex_memory.cli.options import Project, Ref
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render

GROUP = "Curate"


def command(ref: Ref, project: Project = None) -> None:
    """Say that a memory helped. It then ranks a little higher for a while."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.memory(ref)
        curation.note_use(workspace.client, memory.id, helpful=True)
    print(f"Marked helpful: {render.line(memory)}")
