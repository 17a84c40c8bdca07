import pytest

from e2e.harness.machine import Machine


@pytest.fixture
def machine():
    with Machine() as machine:
        yield machine


@pytest.fixture
def wired(machine):
    """A repository, project `shop`, on which `cortex init` has run. The daemon is up."""
    repo = machine.repo()
    machine.cortex("init", repo.path, "--project", "shop", "--client", "claude")
    return repo
