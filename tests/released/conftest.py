import pytest

from tests.released import release


@pytest.fixture(scope="session")
def released_code(tmp_path_factory):
    code = release.check_out(tmp_path_factory.mktemp("release"))
    if not code:
        pytest.skip(f"this checkout lacks commit {release.COMMIT}, so the release itself was not run")
    return code


@pytest.fixture
def kept(tmp_path, daemon):
    """A folder with what the release made, as if it had used the tests' daemon."""
    release.unpack(tmp_path / "kept", daemon.url)
    return tmp_path / "kept"
