from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.evaluation import Reindexed

GROUP = "Data"


def command() -> None:
    """Rebuild this project's search terms, vectors and tuning from its memories."""
    with Workspace.open() as workspace:
        reply = workspace.client.request("POST", "/reindex", timeout=None)
    count = Reindexed.model_validate_json(reply.content).memories
    print(f"Reindexed {count:,} memories. Vectors fill in behind; `cortex status` shows how far they are.")
