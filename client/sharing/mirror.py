"""A bare repository in CORTEX_HOME that holds a copy of the ref, so that the user's own is never touched.

GitPython is slow to load, so import this module only once there is something to fetch or send.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Self

from git import Repo
from git.objects.fun import tree_entries_from_data, tree_to_stream
from gitdb import IStream

from cortex_memory.client.git.runner import GitRefused, run
from cortex_memory.client.sharing.remote import Remote, read_config
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.sharing import BATCH_BYTES

FORMAT = "cortex-1"  # the folder that holds the batches
_COPY = "refs/cortex/memory"
_FOLDER, _FILE = 0o40000, 0o100644
_TRANSFER_SECONDS = 300
# The settings of the user's clone that say how to reach a remote, and who commits.
_CARRIED = re.compile(
    r"(credential|http|url|ssh|protocol|user|author|committer|gpg)\.|core\.(sshcommand|askpass|gitproxy)$"
)

Entries = dict[str, tuple[bytes, int]]  # of a tree: by name, an object's id and mode


class Mirror:
    def __init__(self, path: Path, remote: Remote) -> None:
        self.remote = remote
        self._env = remote.environment | {"GIT_DIR": str(path)}
        if not (path / "objects").is_dir():
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            run(path, "init", "--bare", "--quiet", "--template=", env=self._env)
        self._env |= self._carried_settings()
        self._repo = Repo(path)
        self._repo.git.update_environment(GIT_DIR=str(path))  # in a hook, it names the user's

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._repo.close()

    def _carried_settings(self) -> dict[str, str]:
        """As variables, since they may hold a token. Those of every repository are here already."""
        here = read_config(self.remote.root, self._env)
        settings = [entry for entry in self.remote.config if _CARRIED.match(entry[0]) and entry not in here]
        settings += [("core.hooksPath", os.devnull), ("gc.autoDetach", "false")]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    def _git(self, *args: str) -> str:
        """In the user's folder, from which a remote's relative path counts."""
        return run(self.remote.root, *args, env=self._env, timeout=_TRANSFER_SECONDS)

    # The remote

    def fetch(self) -> str:
        """Gives the ref's tip."""
        self._git("fetch", "--quiet", "--no-tags", "--", self.remote.url, f"+{self.remote.ref}:{_COPY}")
        return self._git("rev-parse", _COPY)

    def push(self, commit: str, over: str | None) -> None:
        """Move the ref to `commit`, but only from `over`: a clone that is behind can undo nothing."""
        lease = f"--force-with-lease={self.remote.ref}:{over or ''}"
        options = ["--quiet", "--no-verify", "--no-signed", lease]
        self._git("push", *options, "--", self.remote.url, f"{commit}:{self.remote.ref}")
        self._git("update-ref", _COPY, commit)

    def drop_old_history(self) -> None:
        self._git("gc", "--quiet", "--prune=now")

    # Reading

    def has(self, commit: str) -> bool:
        try:
            return bool(self._repo.odb.info(bytes.fromhex(commit)).type == b"commit")
        except ValueError:
            return False

    def folders(self, commit: str | None) -> Entries:
        """The folders of batches. Anything that Cortex did not write is refused, and so never overwritten."""
        if not commit:
            return {}
        top = self._entries(self._repo.commit(commit).tree.binsha) if self.has(commit) else {}
        where = f"{self.remote.ref} on {self.remote.label}"
        if any(re.fullmatch(r"cortex-\d+", name) and name != FORMAT for name in top):
            raise Invalid(f"{where} is in a format that this Cortex does not know. Upgrade Cortex.")
        if FORMAT not in top or top[FORMAT][1] != _FOLDER:
            raise Invalid(
                f"{where} holds something other than Cortex's records, so it is left alone. "
                "Choose another name with `cortex share REMOTE --ref NAME`."
            )
        return {name: entry for name, entry in self._entries(top[FORMAT][0]).items() if entry[1] == _FOLDER}

    def changes(self, old: str | None, new: str) -> tuple[set[bytes], set[bytes]]:
        """The batches that `new` has gained, and those that it has lost. Folders that agree are not read."""
        before, after = self.folders(old), self.folders(new)
        differing = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        had = self._batches(before[name] for name in differing if name in before)
        has = self._batches(after[name] for name in differing if name in after)
        return has - had, had - has

    def lines(self, batch: bytes) -> list[bytes]:
        if self._repo.odb.info(batch).size > BATCH_BYTES:
            raise Invalid(f"A file is over the limit of {BATCH_BYTES >> 20} MB.")
        return [line for line in self._repo.odb.stream(batch).read().splitlines() if line.strip()]

    def _batches(self, folders: Iterable[tuple[bytes, int]]) -> set[bytes]:
        found: set[bytes] = set()
        for tree, _ in folders:
            found.update(id for id, mode in self._entries(tree).values() if mode == _FILE)
        return found

    def _entries(self, tree: bytes) -> Entries:
        entries = tree_entries_from_data(self._repo.odb.stream(tree).read())
        return {name: (id, mode) for id, mode, name in entries if name.isascii()}  # as all of ours are

    # Writing

    def append(self, tip: str | None, *groups: Iterable[bytes]) -> str:
        """A commit on `tip` with batches of each group of lines. It is `tip` itself if that has them all."""
        before = self.folders(tip)
        after = self._with_batches(before, [batch for lines in groups for batch in _packed(lines)])
        if tip and after == before:
            return tip
        return self._commit(after, tip, "Share memories")

    def rewrite(self, tip: str | None, lines: Iterable[bytes], purged: Collection[str]) -> str:
        """A commit with no history: all that `tip` has, but for the purged memories, and `lines`."""
        kept = set(lines)
        for batch in self._batches(self.folders(tip).values()):
            # What cannot be read goes too, since it may hold the text.
            if self._repo.odb.info(batch).size <= BATCH_BYTES:
                kept.update(line for line in self.lines(batch) if _outlives(line, purged))
        return self._commit(self._with_batches({}, _packed(kept)), None, "Purge memories")

    def _with_batches(self, folders: Entries, batches: Iterable[bytes]) -> Entries:
        added: dict[str, Entries] = defaultdict(dict)
        for batch in batches:
            name = hashlib.sha256(batch).hexdigest()
            added[name[:2]][f"{name[2:32]}.jsonl"] = (self._store(b"blob", batch), _FILE)
        folders = dict(folders)
        for name, files in added.items():
            earlier = self._entries(folders[name][0]) if name in folders else {}
            folders[name] = (self._tree(earlier | files), _FOLDER)
        return folders

    def _tree(self, entries: Entries) -> bytes:
        def git_order(name: str) -> str:
            return f"{name}/" if entries[name][1] == _FOLDER else name

        data = BytesIO()
        tree_to_stream([(*entries[name], name) for name in sorted(entries, key=git_order)], data.write)
        return self._store(b"tree", data.getvalue())

    def _store(self, type: bytes, data: bytes) -> bytes:
        id: bytes = self._repo.odb.store(IStream(type, len(data), BytesIO(data))).binsha
        return id

    def _commit(self, folders: Entries, parent: str | None, message: str) -> str:
        """By the git program, which knows the user's name and can sign: a host may insist on both."""
        tree = self._tree({FORMAT: (self._tree(folders), _FOLDER)})
        options = ["-m", f"{message} [skip ci]", *(["-p", parent] if parent else [])]
        signs = dict(self.remote.config).get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
        if signs and not self.remote.background:  # signing may ask for a passphrase
            options.append("-S")
        try:
            return self._git("commit-tree", *options, tree.hex())
        except GitRefused as error:
            raise Invalid(f"Nothing was sent, since git could not make a commit. {error}") from None


def _packed(lines: Iterable[bytes]) -> Iterator[bytes]:
    batch = bytearray()
    for line in sorted(lines):
        if batch and len(batch) + len(line) >= BATCH_BYTES:
            yield bytes(batch)
            batch.clear()
        batch += line + b"\n"
    if batch:
        yield bytes(batch)


def _outlives(line: bytes, purged: Collection[str]) -> bool:
    """Whether a line stays in the ref when these memories are purged.

    A teammate's own purge of one stays, or each of the two would rewrite the ref to bring theirs back.
    """
    try:
        record = json.loads(line)
        memory = record["memory"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return False
    return isinstance(memory, str) and (memory not in purged or record.get("type") == "purge")
