"""Telling the daemon which files exist, and where each memory's lines are. The web page shows that."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from zlib import crc32

from filelock import FileLock, Timeout

from cortex_memory.client.git.commits import list_commits
from cortex_memory.client.git.head import stamp
from cortex_memory.client.git.main_line import find_main_line
from cortex_memory.client.git.runner import run
from cortex_memory.client.guard import subjects
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.guard.labels import Labeller
from cortex_memory.client.guard.subjects import Json
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import position
from cortex_memory.client.importers.documents.labels import differences
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import CortexError

log = logging.getLogger(__name__)

SECONDS = 5  # that a command spends on it in passing. The next survey goes on from there
WHEN_ASKED_SECONDS = 60
_BATCH = 100  # memories
_MOST_FILES = 20  # of one memory
_RECENT = 200  # commits, of which the project must know one


def survey(workspace: Workspace, seconds: float = SECONDS) -> str | None:
    """Report this checkout. Only the page needs that, so a failure is no error: its reason is returned."""
    if not workspace.root:
        return None
    try:
        with (
            FileLock(position.beside(workspace, ".surveying"), timeout=seconds),
            Tree(workspace.root, workspace.client.settings.home) as tree,
        ):
            if tree.head and _is_of_this_project(workspace, tree.head):
                _Surveyor(workspace, tree).report(time.monotonic() + seconds)
    except Timeout:
        return "Another command is still reading this checkout."
    except (CortexError, OSError) as error:
        log.info("Not surveyed: %s", error)
        return str(error)
    return None


def survey_main_line(workspace: Workspace) -> None:
    """For hooks. What happens on some agent's branch is not the project's code yet."""
    main = find_main_line(workspace.require_root())
    if main and main.branch == workspace.branch():
        survey(workspace)


def _is_of_this_project(workspace: Workspace, head: str) -> bool:
    """`cortex ui --project other` may be run in any repository."""
    recent = list_commits(workspace.require_root(), head, limit=_RECENT)
    return len(workspace.client.unknown_commits(recent)) < len(recent)


class _Surveyor:
    def __init__(self, workspace: Workspace, tree: Tree) -> None:
        self.workspace, self.client, self.tree = workspace, workspace.client, tree
        self.files = _versions(tree)
        self.symbols_of = lru_cache(32)(self._symbols_of)

    def report(self, deadline: float) -> None:
        head = self.tree.head or ""
        due = self.client.survey_files(head, self.workspace.branch(), self.files)
        ids = [*due.written, *due.documents, *due.commits]
        commits, documents = set(due.commits), set(due.documents)
        for start in range(0, len(ids), _BATCH):
            batch = ids[start : start + _BATCH]
            self.client.survey_memories(head, self._memories(batch, commits, documents))
            if time.monotonic() > deadline:
                return

    def _memories(self, ids: Sequence[str], commits: set[str], documents: set[str]) -> list[Json]:
        found = self.client.ties(ids)
        names = subjects.Names(found["renames"])
        memories: dict[str, Json] = {id: {"id": id} for id in ids}
        worth_a_label = []
        for tie in found["ties"]:
            places = memories[tie["id"]]["places"] = self._places(tie, names)
            # An imported commit with no line left is plain history, and labels take most of the time.
            if places or tie["id"] not in commits:
                worth_a_label.append(tie)

        labeller = Labeller(
            self.tree, found | {"ties": worth_a_label}, lambda: position.load(self.workspace).branches
        )
        for id, verdict in labeller.verdicts(self.client.culprits).items():
            memories[id] |= {"label": verdict.label, "detail": verdict.detail or None, "sha": verdict.by}
            if verdict.label in ("other-branch", "reverted"):  # any lines like its own are someone else's
                memories[id]["places"] = []
        if read := documents.intersection(ids):
            trails = self.client.trails_of(list(read)).trails
            for id, (label, detail) in differences(self.tree.root, trails).items():
                memories[id] |= {"label": label, "detail": detail, "sha": None}
        return list(memories.values())

    def _places(self, tie: Json, names: subjects.Names) -> list[Json]:
        """In each file, the longest run of its lines: a commit's first is often only an import."""
        roles = {each["path"]: each["role"] for each in tie["footprints"]}
        places = []
        for then in list(roles) or tie["paths"][:_MOST_FILES]:
            path = next((name for name in names.of(then) if name in self.files), None)
            if not path or not (source := self.tree.source(path)):
                continue
            about = subjects.in_file(self.tree, tie, then, source, self.tree.has)
            spans = [(span, each) for each in about for span in subjects.spans(each, source)]
            if tie["commits"]:  # the guard passes over docstrings, and so does a reader of code
                spans = [
                    (span, each) for span, each in spans if not span or not source.prose.issuperset(span)
                ]
            if spans:
                span, subject = max(spans, key=lambda pair: len(pair[0]))
                first, last = source.numbers_of(span)
                symbol = subject.symbol or self.symbols_of(path)((first + last) // 2)
                role = roles.get(then) if _is_mostly_there(about, source) else None
                place = {"path": path, "first": first, "last": last, "role": role}
                places.append(place | {"symbol": symbol and limits.clip(symbol, 200)})
        return places

    def _symbols_of(self, path: str) -> Callable[[int], str | None]:
        from cortex_memory.client.history.parsing import symbols_in  # slow to load

        return symbols_in(path, self.tree.on_disk(path) or b"")


def _is_mostly_there(about: Sequence[subjects.Subject], source: Source) -> bool:
    """An edit cannot undo a fix of which little is left."""
    added = [value for each in about for hunk in each.hunks for value in hunk.added]
    return 2 * sum(value in source.indexes for value in added) >= len(added)


def _versions(tree: Tree) -> dict[str, int]:
    """The tracked files. Clones that hold the same text give the same number."""
    versions = {}
    for row in run(tree.root, "ls-files", "-z", "--stage").split("\0")[:-1]:
        facts, _, path = row.partition("\t")
        versions[path] = facts
    for path in run(tree.root, "ls-files", "-z", "--modified").split("\0")[:-1]:
        versions[path] = stamp(tree.root / path)  # empty once the file is deleted
    return {
        path: crc32(version.encode())
        for path, version in versions.items()
        if version and limits.size(path) <= limits.NAME_BYTES
    }
