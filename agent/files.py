"""The file tools. They stay inside the repository, and out of git's folder and Cortex's own."""

import os
import re
from pathlib import Path

from cortex_memory.agent import editing
from cortex_memory.agent.desk import Desk
from cortex_memory.agent.diffs import unified
from cortex_memory.agent.executed import has_executed_name, is_executed, plain_name
from cortex_memory.client.git.checkout import common_dir
from cortex_memory.client.git.runner import GitRefused, run
from cortex_memory.protocol.errors import Conflict, Forbidden, Invalid
from cortex_memory.protocol.limits import require_within
from cortex_memory.protocol.redaction import MASK

FILE_BYTES = 2 << 20
_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|pub|public|private|protected|static|async)\s+)*"
    r"(?:def|class|function|func|fn|struct|enum|interface|trait|impl|type|module)\s"
    r"|#{1,3} \S|[A-Za-z_][\w *]*\([^;]*$"
)


def read(desk: Desk, path: str, start: int = 1, lines: int = 80) -> str:
    """Read a file's lines, from line `start`."""
    every = _text(desk, path, errors="replace").splitlines()
    first = max(start, 1)
    shown = every[first - 1 : first - 1 + max(lines, 1)]
    return "\n".join([f"{path}, lines {first}-{first + len(shown) - 1} of {len(every)}:", *shown])


def outline(desk: Desk, path: str = ".") -> str:
    """List a folder, or a file's definitions with their line numbers."""
    place = _inside(desk, path)
    if place.is_dir():
        return "\n".join(_entries(place)) or "Empty."
    found = []
    for number, line in enumerate(_text(desk, path, errors="replace").splitlines(), 1):
        if _DEFINITION.match(line[:200]):
            found.append(f"{number}: {line[:120]}")
    return "\n".join(found) or "No definitions found: read it."


def grep(desk: Desk, pattern: str, path: str = ".") -> str:
    """Search files for an extended regular expression."""
    options = ("-nIE", "--untracked", "-e", pattern, "--", str(_inside(desk, path)))
    try:
        return run(desk.root, "grep", *options, limit=FILE_BYTES)
    except GitRefused as error:
        if str(error).rstrip().endswith("failed:"):  # git says "no match" by failing in silence
            return "No match."
        raise


def edit(desk: Desk, path: str, old: str, new: str) -> str:
    """Replace `old`, which must occur exactly once in the file, with `new`."""
    text = _text(desk, path, errors="surrogateescape")
    edited = editing.replaced(text, old, new)
    if edited == text:
        raise Invalid(f"That changes nothing in {path}. `new` must differ from `old`.")
    return write(desk, path, edited)


def write(desk: Desk, path: str, content: str) -> str:
    """Create a file, or replace all of it."""
    file, data = _inside(desk, path), content.encode(errors="surrogateescape")
    name = file.relative_to(desk.root).as_posix()
    before = _bytes(file)
    if MASK in content and file.is_file() and MASK.encode() not in before:
        raise Invalid(f"{MASK} hides a secret that this would overwrite. Use edit on the other lines.")

    as_spelt = os.path.relpath(desk.root / path, desk.root)
    if has_executed_name(as_spelt) or is_executed(desk.root, file, data):
        diff = unified(name, before.decode(errors="replace"), data.decode(errors="replace"))
        desk.approvals.require_edit(name, diff)
        if _inside(desk, path) != file or _bytes(file) != before:
            raise Conflict(f"{name} changed while the user was asked. Read it again.")

    with desk.journal.watching(name):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    return f"Saved {name}."


def _inside(desk: Desk, path: str) -> Path:
    place = Path(os.path.realpath(desk.root / path))
    refusal = Forbidden(f"{path} is outside the repository's files. Give a path from its top folder.")
    if not place.is_relative_to(desk.root):
        raise refusal
    if ".git" in map(plain_name, place.relative_to(desk.root).parts):
        raise refusal
    # Either may lie in the work tree under any name. Cortex's home holds the user's token and approvals.
    for folder in (common_dir(desk.root), desk.workspace.client.settings.home.resolve()):
        lies_in_work_tree = folder.is_relative_to(desk.root)
        if lies_in_work_tree and Path(str(place).casefold()).is_relative_to(str(folder).casefold()):
            raise refusal
    return place


def _entries(folder: Path) -> list[str]:
    """Its files, and its folders with a slash at their end."""
    # The model can write a folder that looks like a bare repository, with a work tree anywhere.
    listing = run(folder, "-c", "safe.bareRepository=explicit", "ls-files", "-zco", "--exclude-standard")
    entries = set()
    for name in listing.split("\0")[:-1]:
        first, slash, _ = name.partition("/")
        entries.add(first + slash)
    return sorted(entries)


def _bytes(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _text(desk: Desk, path: str, errors: str) -> str:
    file = _inside(desk, path)
    if not file.is_file():
        raise Invalid(f"There is no file {path}. Use outline to list a folder.")
    require_within(file.stat().st_size, FILE_BYTES, path, "Use grep on it.")
    return file.read_bytes().decode(errors=errors)
