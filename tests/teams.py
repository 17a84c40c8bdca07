"""People who share through a bare repository, each with a clone, a home and a daemon of their own."""

import contextlib
import os
import subprocess
import sys
import uuid

from cortex_memory.client import operations
from cortex_memory.client.sharing import exchange, remote
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.sharing import DEFAULT_REF
from tests.daemons import TOKEN, Daemon, database
from tests.repos import Repo


@contextlib.contextmanager
def three_daemons(admin_dsn, folder):
    with contextlib.ExitStack() as stack:
        dsns = [stack.enter_context(database(admin_dsn)) for _ in range(3)]
        yield [stack.enter_context(Daemon(dsn, folder, embed_model="none")) for dsn in dsns]


class Team(contextlib.ExitStack):
    def __init__(self, folder, daemons):
        super().__init__()
        self.folder, self.daemons = folder, list(daemons)
        self.project = f"shop-{uuid.uuid4().hex[:8]}"
        self.url = folder / "remote.git"
        self.seed = Repo(folder / "seed")
        files = {".cortex.yml": f"project: {self.project}\n", "pay.py": "def charge():\n    return 1\n"}
        self.seed.commit("Start the shop", files)
        self.seed.git("clone", "-q", "--bare", ".", self.url)

    def git(self, *args, **options):
        """In the remote."""
        return self.seed.git("--git-dir", self.url, *args, **options)

    def published(self, ref=DEFAULT_REF):
        """All text in the ref's history."""
        return self.git("log", "-p", "--text", ref, "--", check=False)

    def join(self, name, *clone_options, shares=True):
        self.seed.git("clone", "-q", *clone_options, self.url.as_uri(), self.folder / name)
        person = Person(name, Repo(self.folder / name), self.daemons.pop(), self)
        if shares:
            choice = remote.Choice("origin", DEFAULT_REF, self.url.as_uri())
            remote.save_choice(person.workspace, choice)
        return person

    def plant(self, files, ref=DEFAULT_REF):
        """Commit files to the ref, as anyone with push access can."""
        self.seed.git("fetch", "-q", self.url, ref)
        self.seed.git("checkout", "-q", "--detach", "FETCH_HEAD")
        self.seed.commit("By hand", files)
        self.seed.git("push", "-q", self.url, f"HEAD:{ref}")


class Person:
    def __init__(self, name, repo, daemon, team):
        self.repo, self.daemon, self.home = repo, daemon, team.folder / f"home-{name}"
        repo.git("config", "user.name", name)
        repo.git("config", "user.email", f"{name.lower()}@example.com")
        self.cortex = team.enter_context(daemon.client(team.project, home=self.home))
        self.workspace = Workspace(repo.path, repo.path, self.cortex)
        self.env = {"CORTEX_HOME": str(self.home), "CORTEX_SERVER": daemon.url, "CORTEX_TOKEN": TOKEN}
        repo.env = self.env  # for its hooks

    def sync(self, **options):
        done = exchange.exchange(self.workspace, remote.find(self.workspace), **options)
        assert done.reached
        return done

    def note(self, title, kind="knowledge", **fields):
        return operations.remember(self.workspace, kind, title=title, **fields).memory

    def edit(self, id, **change):
        return self.cortex.act("edit", id, revision=self.cortex.memory(id).revision, **change)

    def offers(self):
        return {offer.id: offer for offer in self.cortex.offers().offers}

    def stored(self):
        """All that sharing must leave no purged text in: the export, and the records."""
        lines = self.daemon.sql("SELECT line FROM shared_records")
        return self.cortex.request("GET", "/export").text + "".join(row["line"].decode() for row in lines)

    def run(self, *arguments, check=True):
        """The real command."""
        done = subprocess.run(
            [sys.executable, "-m", "cortex_memory.cli", *map(str, arguments)],
            cwd=self.repo.path,
            env=os.environ | self.env,
            input="",
            capture_output=True,
            encoding="utf-8",
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done
