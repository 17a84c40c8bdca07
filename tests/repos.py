"""A real git repository for tests, isolated from the user's git configuration."""

import os
import subprocess
from pathlib import Path


class Repo:
    def __init__(self, path):
        """Create a repository on branch `main` at `path`, or wrap the clone or worktree that is there."""
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {}
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def git(self, *args, check=True):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        done = subprocess.run(
            ["git", *map(str, args)],
            cwd=self.path,
            env=env | self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        assert not check or done.returncode == 0, f"git {args}: {done.stdout}{done.stderr}"
        return done.stdout.strip()

    def write(self, path, text):
        file = self.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return file

    def commit(self, message, files=None):
        """Write `files` (text or bytes by path; None deletes), commit the whole tree and return the sha."""
        for path, text in (files or {}).items():
            if text is None:
                (self.path / path).unlink()
            else:
                self.write(path, text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.head

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")
