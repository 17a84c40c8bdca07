"""A daemon as users run it: in a process of its own, through the real command."""

import os
import subprocess
import sys

import psutil

from cortex_memory.client import launcher
from cortex_memory.client.api import Api
from cortex_memory.daemon.postgres import cluster
from cortex_memory.home.settings import Settings
from tests.servers import CACHE, free_port


class Home:
    """A CORTEX_HOME and a port. Further arguments are settings. Whatever runs there is stopped at the end."""

    def __init__(self, path, **settings):
        self.path = path
        server = f"http://127.0.0.1:{free_port()}"
        self.settings = Settings(home=path, cache=CACHE, server=server, **{"embed_model": "none"} | settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        launcher.stop_daemon(self.path)
        cluster.stop(self.path)

    def environment(self, **settings):
        given = self.settings.model_dump(exclude_defaults=True) | {"home": self.path} | settings
        others = {name: value for name, value in os.environ.items() if not name.startswith("CORTEX_")}
        return others | {f"CORTEX_{name.upper()}": str(value) for name, value in given.items() if value}

    def cortex(self, *arguments, check=True, input="", **settings):
        done = subprocess.run(
            [sys.executable, "-m", "cortex_memory.cli", *map(str, arguments)],
            cwd=self.path.parent,
            env=self.environment(**settings),
            input=input,
            capture_output=True,
            encoding="utf-8",
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def client(self, project="shop"):
        """It starts the daemon when that is away."""
        return Api(project, settings=self.settings, on_down=launcher.ensure_daemon)

    def daemon(self):
        running = launcher.running(self.path)
        return running and psutil.Process(running.pid)

    def postmaster(self):
        return psutil.Process(int((self.path / "postgres" / "postmaster.pid").read_text().split()[0]))
