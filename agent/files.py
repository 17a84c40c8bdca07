"""The file tools. They stay inside the repository, and out of its .git folder."""

import os
import re
from pathlib import Path

from cortex_memory.agent.desk import Desk
from cortex_memory.client.git.runner import GitRefused, run
from cortex_memory.protocol.errors import Forbidden, Invalid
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
        # The model can write a folder that looks like a bare repository, with a work tree anywhere.
        listing = ("-c", "safe.bareRepository=explicit", "ls-files", "-zco", "--exclude-standard")
        names = run(place, *listing).split("\0")
        return "\n".join(sorted({"".join(name.partition("/")[:2]) for name in names if name})) or "Empty."
    numbered = enumerate(_text(desk, path, errors="replace").splitlines(), 1)
    found = [f"{n}: {line[:120]}" for n, line in numbered if _DEFINITION.match(line[:200])]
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
    if "\r\n" in text and "\r" not in old:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if (count := text.count(old)) != 1:
        fix = "Add the lines around it." if count else "Read the file, and copy the text exactly."
        raise Invalid(f"`old` occurs {count} times in {path}. {fix}")
    return write(desk, path, text.replace(old, new))


def write(desk: Desk, path: str, content: str) -> str:
    """Create a file, or replace all of it."""
    file, data = _inside(desk, path), content.encode(errors="surrogateescape")
    name = file.relative_to(desk.root).as_posix()
    if MASK in content and file.is_file() and MASK.encode() not in file.read_bytes():
        raise Invalid(f"{MASK} hides a secret that this would overwrite. Use edit on the other lines.")
    with desk.journal.watching(name) as changed:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    desk.changed.extend(changed)
    return f"Saved {name}."


def _inside(desk: Desk, path: str) -> Path:
    place = Path(os.path.realpath(desk.root / path))
    if not place.is_relative_to(desk.root) or ".git" in map(str.lower, place.relative_to(desk.root).parts):
        raise Forbidden(f"{path} is outside the repository's files. Give a path from its top folder.")
    return place


def _text(desk: Desk, path: str, errors: str) -> str:
    file = _inside(desk, path)
    if not file.is_file():
        raise Invalid(f"There is no file {path}. Use outline to list a folder.")
    require_within(file.stat().st_size, FILE_BYTES, path, "Use grep on it.")
    return file.read_bytes().decode(errors=errors)
