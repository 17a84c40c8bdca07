"""Where a hook runs and whom it calls, found without starting git."""

import json
import os
import re
import socket
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cortex_memory.client.git.head import GitFiles, text_of
from cortex_memory.home.folders import default_home
from cortex_memory.home.tokens import DEFAULT_SERVER, is_loopback, saved_token
from cortex_memory.protocol.errors import Unavailable, from_problem

_MOST_BYTES = 8 << 20  # of a reply


class Site:
    def __init__(self, git: GitFiles, project: str, wired: dict[str, str]) -> None:
        self.root, self.project, self._git = git.root, project, git
        self.git_dir = git.common
        self.in_git = (git.own / "HEAD").is_file()
        self.home = Path(variable("HOME") or wired.get("home") or default_home()).expanduser()
        server = variable("SERVER") or wired.get("server") or self._configured("server") or DEFAULT_SERVER
        self.server = server.rstrip("/")

    @cached_property
    def branch(self) -> str | None:
        return self._git.branch

    @staticmethod
    def find(cwd: str) -> "Site | None":
        """None where there is no project: hooks that a plugin wires run in every folder."""
        folder = Path(os.path.realpath(cwd))
        root = next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)
        git = GitFiles(root)
        wired = json.loads(text_of(git.common / "cortex/hook.json") or "{}")
        project = variable("PROJECT") or wired.get("project") or _committed_project(root)
        return Site(git, project, wired) if re.fullmatch(r"\w[\w.-]*", project) else None

    def post(self, route: str, body: dict[str, Any]) -> Any:
        token = variable("TOKEN") or self._configured("token") or saved_token(self.home, self.server)
        headers = {"Authorization": f"Bearer {(token or '').strip()}", "Content-Type": "application/json"}
        url = f"{self.server}/v1/projects/{self.project}{route}"
        send = _send_nearby if url.startswith("http:") and is_loopback(url) else _send
        status, is_problem, reply = send(url, headers, json.dumps(body).encode())
        if status < 300:
            return json.loads(reply or "{}")
        if not is_problem:
            raise Unavailable(f"{urlsplit(url).netloc} answered {status}, and not as Cortex does.")
        problem = json.loads(reply)
        raise from_problem(problem.get("code", ""), problem.get("detail", ""))

    def _configured(self, name: str) -> str:
        text = text_of(self.home / "config.toml")
        if name not in text.lower():
            return ""
        import tomllib

        return next((str(value) for key, value in tomllib.loads(text).items() if key.lower() == name), "")


def _send(url: str, headers: dict[str, str], body: bytes) -> tuple[int, bool, bytes]:
    """The status, whether the reply is problem details, and the reply."""
    from http.client import HTTPConnection, HTTPSConnection

    parts = urlsplit(url)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc)
    try:
        connection.request("POST", parts.path, body, headers)
        response = connection.getresponse()
        is_problem = response.getheader("content-type") == "application/problem+json"
        return response.status, is_problem, response.read(_MOST_BYTES)
    finally:
        connection.close()


def _send_nearby(url: str, headers: dict[str, str], body: bytes) -> tuple[int, bool, bytes]:
    """The same for this machine. Loading http.client takes longer than all of the guard's work on an edit.

    In HTTP/1.0 a reply has no chunks, and ends when the connection does.
    """
    parts = urlsplit(url)
    if not all(value.isprintable() for value in headers.values()):
        raise Unavailable("The token holds a line break. Check CORTEX_TOKEN.")
    fields = {**headers, "Host": parts.netloc, "Content-Length": len(body)}
    lines = [f"POST {parts.path} HTTP/1.0", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    host: Any = (parts.hostname or "").encode()  # given as text, it would load a codec for foreign names
    with socket.create_connection((host, parts.port or 80)) as connection:
        connection.sendall("\r\n".join(lines).encode() + body)
        head, _, reply = connection.makefile("rb").read(_MOST_BYTES).partition(b"\r\n\r\n")
    if not (status := re.match(rb"HTTP/1\.\d (\d{3})", head)):
        raise Unavailable(f"{parts.netloc} gave no answer.")
    return int(status[1]), b"application/problem+json" in head, reply


def variable(name: str) -> str:
    """Claude Code passes an unset ${VARIABLE} on as that literal text."""
    value = os.environ.get(f"CORTEX_{name}", "").strip()
    return "" if value.startswith("${") else value


def _committed_project(root: Path) -> str:
    """For a clone in which `cortex init` has not run."""
    found = re.search(r"""(?im)^project[ \t]*:[ \t]*["']?([\w.-]+)""", text_of(root / ".cortex.yml"))
    return found[1] if found else ""
