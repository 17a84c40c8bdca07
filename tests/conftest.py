import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests import servers
from tests.daemons import TOKEN, Daemon, database
from tests.repos import Repo

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start the command hundreds of times
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    """No test sees the user's settings, store or daemon."""
    for name in list(os.environ):
        if (
            name.startswith(("CORTEX_", "CLAUDE", "CODEX_", "COPILOT_", "GEMINI_", "VSCODE_"))
            and name != "CORTEX_TEST_DSN"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CORTEX_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("CORTEX_CACHE", str(servers.CACHE))
    monkeypatch.setenv("CORTEX_SERVER", f"http://127.0.0.1:{servers.free_port()}")


@pytest.fixture(scope="session")
def admin_dsn():
    with servers.postgres() as dsn:
        yield dsn


@pytest.fixture
def dsn(admin_dsn):
    """An empty database, for a test that runs daemons of its own."""
    with database(admin_dsn) as dsn:
        yield dsn


@pytest.fixture(scope="session")
def daemon(admin_dsn, tmp_path_factory):
    """The daemon that most tests share, each on a project of its own."""
    with database(admin_dsn) as dsn, Daemon(dsn, tmp_path_factory.mktemp("daemon")) as daemon:
        yield daemon


@pytest.fixture
def cortex(daemon, tmp_path_factory):
    """A client on a new project."""
    with daemon.client(home=tmp_path_factory.mktemp("client")) as client:
        yield client


@pytest.fixture
def api(daemon, cortex):
    """Plain HTTP on the same project: `api("POST", "/changes", json=...)`."""
    prefix = f"/v1/projects/{cortex.project}"
    return lambda method, route, **options: daemon.http.request(method, prefix + route, **options)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def wired(monkeypatch, daemon, cortex):
    """Points this process, and those that it starts, at the same project."""
    monkeypatch.setenv("CORTEX_HOME", str(cortex.settings.home))
    monkeypatch.setenv("CORTEX_SERVER", daemon.url)
    monkeypatch.setenv("CORTEX_TOKEN", TOKEN)
    monkeypatch.setenv("CORTEX_PROJECT", cortex.project)


@pytest.fixture
def cli(wired, repo):
    """Runs the real command in `repo`, on the same project. It must succeed unless `check=False`."""

    def run(*arguments, check=True, input="", cwd=None, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "cortex_memory.cli", *map(str, arguments)],
            cwd=cwd or repo.path,
            env=os.environ | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run
