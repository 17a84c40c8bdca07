import pytest

from cortex_memory.client.workspace import Workspace


@pytest.fixture
def workspace(repo, cortex):
    """`repo`, on the project of `cortex`."""
    return Workspace(repo.path, repo.path, cortex)
