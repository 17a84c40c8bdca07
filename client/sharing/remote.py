"""Which remote a clone shares with, whether its user agreed to publish there, and how git is run for it."""

import getpass
import hashlib
import json
import os
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cortex_memory.client import repo_config
from cortex_memory.client.git.head import GitFiles
from cortex_memory.client.git.runner import ask, run
from cortex_memory.client.sharing import mark
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.sharing import Sender

# The runner drops git's variables, so that those of a hook do no harm. These say who the user is.
_OF_THE_USER = re.compile(
    r"GIT_(SSH|ASKPASS|SSL_|PROXY_|HTTP_|ALLOW_PROTOCOL|(AUTHOR|COMMITTER)_(NAME|EMAIL))"
)
_NO_PROMPT = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}

Config = list[tuple[str, str]]


@dataclass(frozen=True)
class Choice:
    """What `cortex share` was told. It is kept in CORTEX_HOME, where no cloned file can put it."""

    remote: str = ""
    ref: str = ""
    address: str = ""  # where `remote` led when the person agreed
    off: bool = False


@dataclass(frozen=True)
class Remote:
    root: Path
    name: str  # as the user gave it: a remote of the clone, a path or a URL
    url: str
    ref: str
    config: Config  # the clone's
    publishing: bool = False
    notice: str | None = None  # why it does not publish, although the person once agreed
    background: bool = False

    @property
    def address(self) -> str:
        return without_password(self.url)

    @property
    def is_named(self) -> bool:
        """Whether it is one of the clone's remotes, as against a path or a URL."""
        return self.name in _remotes(self.config)

    @property
    def label(self) -> str:
        return without_password(self.name)

    @property
    def environment(self) -> dict[str, str]:
        own = {name: value for name, value in os.environ.items() if _OF_THE_USER.match(name)}
        return own | _NO_PROMPT if self.background else own

    @property
    def sender(self) -> Sender:
        name = os.environ.get("GIT_AUTHOR_NAME") or dict(self.config).get("user.name", "")
        folders = {str(Path.home()): "~", str(self.root): "."}
        folders.pop("/", None)
        return Sender(name=name.strip()[:200] or getpass.getuser(), folders=folders)

    def tip(self) -> str | None:
        """Where the ref stands on the remote. None if it is not there."""
        listed = run(self.root, "ls-remote", "--", self.url, self.ref, env=self.environment, timeout=30)
        for line in listed.splitlines():
            sha, _, name = line.partition("\t")
            if name == self.ref:
                return sha
        return None

    def pushed(self, commits: Collection[str]) -> set[str]:
        """Those that are on a branch of the remote or, if it holds no code, on one of any other remote."""
        named = [sha for sha in commits if re.fullmatch("[0-9a-f]{7,64}", sha)]
        if not named:
            return set()
        found = run(self.root, "cat-file", "--batch-check", lines=[f"{sha}^{{commit}}" for sha in named])
        whole = {}
        for sha, line in zip(named, found.splitlines(), strict=True):
            if line.split()[1] == "commit":
                whole[sha] = line.split()[0]
        branches = "--remotes"
        if self.is_named:
            tracked = ["--count=2", "--format=refs/heads/%(refname:lstrip=3)", f"refs/remotes/{self.name}/"]
            if set(run(self.root, "for-each-ref", *tracked).split()) - {self.ref}:
                branches = f"--remotes={self.name}"
        local = run(self.root, "rev-list", "--stdin", "--not", branches, lines=whole.values(), timeout=60)
        unpushed = set(local.split())
        return {sha for sha in whole if whole[sha] not in unpushed}


def find(workspace: Workspace, background: bool = False) -> Remote | None:
    """The remote that this clone shares with, if any. It contacts none, and runs no git if there is none."""
    if not workspace.root:
        return None
    root, choice = workspace.root, load_choice(workspace)
    if choice and choice.off:
        return None
    if choice:
        config = read_config(root)
        url = _push_url(config, choice.remote) or choice.remote
        if without_password(url) == choice.address:
            return Remote(root, choice.remote, url, choice.ref, config, True, background=background)
        moved = (
            f"Nothing is published, since {without_password(choice.remote)} no longer leads to "
            f"{choice.address}. To publish where it leads now, run `cortex share` again."
        )
        return Remote(root, choice.remote, url, choice.ref, config, notice=moved, background=background)

    # The mark only picks among the clone's own remotes: a cloned file never names a host to contact.
    marked = mark.load(root)
    if not marked or repo_config.load(root).project not in (None, workspace.project):
        return None
    config = read_config(root)
    urls = _remotes(config)
    for name in (marked.remote, "origin", *urls):
        if name in urls:
            return Remote(root, name, urls[name], whole_ref(marked.ref), config, background=background)
    return None


def named(workspace: Workspace, name: str, ref: str) -> Remote:
    """The remote that a person is about to publish to."""
    root = workspace.require_root()
    config = read_config(root)
    url = _push_url(config, name)
    if not url and name and (workspace.cwd / name).is_dir():
        name = url = str((workspace.cwd / name).resolve())
    if not url and not re.match(r"[\w@.+][^/]*:", name):
        known = ", ".join(_remotes(config)) or "none"
        raise Invalid(f"There is no remote {name!r}. This clone has: {known}. Give one of those, or a URL.")
    if dict(config).get("extensions.objectformat", "sha1") != "sha1":
        raise Invalid("This repository uses SHA-256, and Cortex can share only through one that uses SHA-1.")
    ref = whole_ref(ref)
    if ask(root, "check-ref-format", ref) is None:
        raise Invalid(f"{ref!r} is no name for a ref. Give a branch name such as cortex-memory.")
    return Remote(root, name, url or name, ref, config, publishing=True)


def whole_ref(name: str) -> str:
    return name if name.startswith("refs/") else f"refs/heads/{name}"


def without_password(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def read_config(cwd: Path, env: dict[str, str] | None = None) -> Config:
    config = []
    for entry in run(cwd, "config", "--list", "-z", env=env).split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        config.append((key, value if has_value else "true"))
    return config


def _remotes(config: Config, setting: str = "url") -> dict[str, str]:
    """By name, the first such URL of each."""
    urls: dict[str, str] = {}
    for key, url in config:
        if match := re.fullmatch(rf"remote\.(.+)\.{setting}", key):
            urls.setdefault(match[1], url)
    return urls


def _push_url(config: Config, name: str) -> str | None:
    return _remotes(config, "pushurl").get(name) or _remotes(config).get(name)


def folder(workspace: Workspace) -> Path:
    """For what all clones of this project on this machine have in common: the copy of the ref, and a lock."""
    settings = workspace.client.settings
    return settings.home / "sharing" / _short_digest(settings.server, workspace.project)


def load_choice(workspace: Workspace) -> Choice | None:
    try:
        return TypeAdapter(Choice).validate_json(_choice_file(workspace).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def save_choice(workspace: Workspace, choice: Choice) -> None:
    write_private(_choice_file(workspace), json.dumps(asdict(choice)))


def _choice_file(workspace: Workspace) -> Path:
    """One for a clone and all of its worktrees."""
    clone = GitFiles(workspace.require_root()).common.resolve()
    return workspace.client.settings.home / "sharing" / f"{_short_digest(workspace.project, clone)}.json"


def _short_digest(*parts: object) -> str:
    return hashlib.sha256(repr([str(part) for part in parts]).encode()).hexdigest()[:16]
