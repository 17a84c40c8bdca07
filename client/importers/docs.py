"""Importing a work tree's documents, and bringing them up to date."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from cortex_memory.client import repo_config
from cortex_memory.client.git.diffs import is_markdown
from cortex_memory.client.git.runner import run
from cortex_memory.client.importers.documents import AGENT_FILES, Note, parse
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits
from cortex_memory.protocol.redaction import clean
from cortex_memory.protocol.trails import DOCS_AGENT, DocumentsIn

MAX_FILE_BYTES = 1 << 20
_NOT_OURS = re.compile(
    r"(?i)(?:^|/)(?:node_modules|vendor|third[-_]party|testdata|fixtures|skills|\w*_template)(?:/|\.md$)"
    r"|(?:^|/)(?:change(?:log|s)|licen[sc]e|code_of_conduct|thanks|release[-_]notes)[^/]*$"
)
_MAX_PATHS = 50


@dataclass
class DocsReport:
    files: int = 0
    decisions: int = 0
    knowledge: int = 0
    refused: list[str] = field(default_factory=list)


def import_docs(workspace: Workspace, only: Collection[str] | None = None) -> DocsReport:
    """Read every document, or those among the paths `only`. What has left a document is superseded."""
    root, report = workspace.require_root(), DocsReport()
    listed = run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    tree, patterns = _Tree(listed), repo_config.load(root).docs
    wanted = [path for path in dict.fromkeys(listed) if _is_document(path, patterns)]
    notes: list[tuple[str, Note]] = []
    unread = []
    for path in wanted if only is None else [path for path in wanted if path in only]:
        try:
            found = parse(path, _read(root / path))
        except (OSError, ValueError) as error:
            report.refused.append(f"{path}: {error}")
            unread.append(path)
            continue
        report.files += bool(found)
        notes += [(path, note) for note in found]
    for start in range(0, len(notes), 50):
        batch = notes[start : start + 50]
        lines = (json.dumps(_draft(path, note, tree)).encode() for path, note in batch)
        refused = workspace.client.import_lines(b"\n".join(lines)).refused
        report.refused += [f"{batch[refusal.line - 1][0]}: {refusal.reason}" for refusal in refused]
    in_force: dict[str, list[str]] = defaultdict(list)
    for path, note in notes:
        in_force[path] += [] if note.ended else [note.key]
    looked_at = None if only is None else list(only)
    workspace.client.documents(DocumentsIn(keys=in_force, only=looked_at, unread=unread))
    report.decisions = sum(note.kind == "decision" for _, note in notes)
    report.knowledge = len(notes) - report.decisions
    return report


def _is_document(path: str, patterns: Collection[str]) -> bool:
    if not is_markdown(path):
        return False
    if patterns:
        return any(
            fnmatch(path, pattern) or path.startswith(f"{pattern.rstrip('/')}/") for pattern in patterns
        )
    return not _NOT_OURS.search(path)


def _read(file: Path) -> str:
    """A link is passed over: it repeats another document, or leads out of the repository."""
    if file.is_symlink() or not file.is_file():
        return ""
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(
            "it is over the limit of 1 MB. Split it, or leave it out with `docs` in .cortex.yml."
        )
    try:
        return clean(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8. Save it as UTF-8.") from None


def _draft(path: str, note: Note, tree: "_Tree") -> dict[str, object]:
    folder = posixpath.dirname(path)
    scope = [folder] if PurePosixPath(path).name.lower() in AGENT_FILES and folder else []
    named = tree.named_in(f"{note.title} {note.body} {json.dumps(note.fields, ensure_ascii=False)}", folder)
    return {
        "kind": note.kind,
        "key": note.key,
        "title": limits.clip(note.title, 300),
        "body": note.body,
        "paths": list(dict.fromkeys([*named[:_MAX_PATHS], *scope, path])),
        "origin": "import",
        "agent": DOCS_AGENT,
        **note.fields,
    }


class _Tree:
    """The repository's paths, to tell which words of a text are one."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self.folders = {str(folder) for file in self.files for folder in PurePosixPath(file).parents} - {"."}
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for file in self.files:
            self.by_name[posixpath.basename(file)].append(file)

    def named_in(self, text: str, folder: str) -> list[str]:
        words = (word.rstrip(".") for word in re.findall(r"[\w./@+-]+", text.replace("\\n", " ")))
        found = (self._path(word, folder) for word in dict.fromkeys(words) if "/" in word or "." in word)
        return list(dict.fromkeys(filter(None, found)))

    def _path(self, word: str, folder: str) -> str | None:
        for path in (posixpath.normpath(word.lstrip("/")), posixpath.normpath(posixpath.join(folder, word))):
            if path in self.files or path in self.folders:
                return path
        namesakes = self.by_name.get(word, [])
        return namesakes[0] if len(namesakes) == 1 else None
