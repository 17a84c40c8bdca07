"""A user's machine for one test: an empty home, a clean environment and a daemon of its own."""

import os
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from tests.repos import Repo
from tests.servers import CACHE, free_port

CORTEX = Path(sysconfig.get_path("scripts"), "cortex")
DOWNLOAD_SETTINGS = ("HF_", "SSL_", "REQUESTS_CA_")


class Machine:
    """`settings` holds the CORTEX_* variables. Only `cortex()` gets them: clients rely on what init wrote."""

    def __init__(self, program=CORTEX):
        self.program = program
        self.top = Path(tempfile.mkdtemp(prefix="cortex-e2e-")).resolve()
        self.top.chmod(0o755)  # as root, Postgres runs as another user
        self.home = self.top / "home"
        self.server = f"http://127.0.0.1:{free_port()}"
        self.settings = {
            "CORTEX_HOME": str(self.top / "cortex"),
            "CORTEX_CACHE": str(CACHE),
            "CORTEX_SERVER": self.server,
        }
        self.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        self.configure(embed_model="none")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cortex("stop")
        shutil.rmtree(self.top)

    def configure(self, **values):
        """Replace Cortex's config file. Takes effect when the daemon next starts."""
        home = Path(self.settings["CORTEX_HOME"])
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in values.items()))

    def write(self, name, text):
        """Write a file in the user's home."""
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def repo(self, name="shop"):
        """A repository with one commit, not yet wired."""
        repo = Repo(self.top / name)
        repo.commit("Charge cards through the gateway", {"src/pay.py": "def charge(card):\n    ...\n"})
        return repo

    def environment(self):
        """A fresh shell's: with git, node and the user's own programs on PATH."""
        folders = [Path(found).parent for name in ("git", "node") if (found := shutil.which(name))]
        folders.insert(0, self.home / ".local/bin")
        path = os.pathsep.join([*map(str, folders), os.defpath])
        return {"HOME": str(self.home), "PATH": path, "LANG": "C.UTF-8"}

    def run(self, *command, cwd=None, env=None, check=True, input=""):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.top,
            env=self.environment() | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=240,
        )
        assert not check or done.returncode == 0, f"{command}:\n{done.stdout}{done.stderr}"
        return done

    def cortex(self, *args, env=None, **options):
        downloads = {name: value for name, value in os.environ.items() if name.startswith(DOWNLOAD_SETTINGS)}
        return self.run(self.program, *args, env=downloads | self.settings | (env or {}), **options)
