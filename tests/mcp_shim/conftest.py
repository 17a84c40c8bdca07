import pytest

from tests.shims import Shim


@pytest.fixture
def shim(wired, repo):
    with Shim(repo.path) as shim:
        yield shim
