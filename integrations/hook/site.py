"""Where a hook runs and whom it calls, found without starting git."""

import json
import os
import re
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cortex_memory.home.folders import default_home
from cortex_memory.home.tokens import DEFAULT_SERVER, saved_token
from cortex_memory.protocol.errors import Unavailable, from_problem


class Site:
    def __init__(self, root: Path, git_dir: Path | None, project: str, wired: dict[str, str]) -> None:
        self.root, self.project = root, project
        head = _text(git_dir / "HEAD") if git_dir else ""
        self.branch = head.partition("ref: refs/heads/")[2].removesuffix(".invalid") or None
        self.home = Path(variable("HOME") or wired.get("home") or default_home()).expanduser()
        server = variable("SERVER") or wired.get("server") or self._configured("server") or DEFAULT_SERVER
        self.server = server.rstrip("/")

    @staticmethod
    def find(cwd: str) -> "Site | None":
        """None where there is no project: hooks that a plugin wires run in every folder."""
        folder = Path(os.path.realpath(cwd))
        root = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)
        git_dir = root / ".git"
        if git_dir.is_file():  # a linked work tree, or a submodule
            git_dir = root / _text(git_dir).removeprefix("gitdir: ")
        wired = json.loads(_text(git_dir / _text(git_dir / "commondir") / "cortex/hook.json") or "{}")
        project = variable("PROJECT") or wired.get("project") or _committed_project(root)
        return Site(root, git_dir, project, wired) if re.fullmatch(r"\w[\w.-]*", project) else None

    def post(self, route: str, body: dict[str, Any]) -> Any:
        url = urlsplit(self.server)
        token = variable("TOKEN") or self._configured("token") or saved_token(self.home, self.server)
        headers = {"Authorization": f"Bearer {token or ''}", "Content-Type": "application/json"}
        connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc)
        try:
            connection.request(
                "POST", f"{url.path}/v1/projects/{self.project}{route}", json.dumps(body), headers
            )
            response = connection.getresponse()
            reply = response.read(1 << 20)
        finally:
            connection.close()
        if response.status < 300:
            return json.loads(reply or "{}")
        if response.getheader("content-type") != "application/problem+json":
            raise Unavailable(f"{url.netloc} answered {response.status}, and not as Cortex does.")
        problem = json.loads(reply)
        raise from_problem(problem.get("code", ""), problem.get("detail", ""))

    def _configured(self, name: str) -> str:
        text = _text(self.home / "config.toml")
        if name not in text.lower():
            return ""
        import tomllib

        return next((str(value) for key, value in tomllib.loads(text).items() if key.lower() == name), "")


def variable(name: str) -> str:
    """Claude Code passes an unset ${VARIABLE} on as that literal text."""
    value = os.environ.get(f"CORTEX_{name}", "").strip()
    return "" if value.startswith("${") else value


def _committed_project(root: Path) -> str:
    """For a clone in which `cortex init` has not run."""
    found = re.search(r"""(?im)^project[ \t]*:[ \t]*["']?([\w.-]+)""", _text(root / ".cortex.yml"))
    return found[1] if found else ""


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.is_file() else ""
