"""The pieces from which each client's module reads its logs. Every hook loads this, so it stays light."""

import io
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

Json = dict[str, Any]
Row = tuple[Json | None, int]  # a line, or None for a broken one, and the position after it

LINE_BYTES = 16 << 20

# Why something is left out. A client's module gives {"skipped": CAUSE} in place of such a message.
INSERTED = "texts that a client or an editor inserted"
REPLAYED = "messages that a fork repeats from its parent"
UNSPOKEN = "images and pieces of reasoning"


class Header:
    """Whose conversation a log holds, and where it took place."""

    def __init__(self, session: object, cwd: object, branch: object = None) -> None:
        self.session = re.sub(r"[^\w.:-]", "_", str(session), flags=re.ASCII).lstrip(".:-")[:128]
        self.cwd = str(cwd or "")
        self.branch = branch if isinstance(branch, str) else None
        self.parent = ""  # the conversation that it was forked from, if it opens with a copy of that


def json_rows(path: Path, start: int) -> Iterator[Row]:
    """A last line that is still being written is left for later."""
    with _opened(path, start) as file:
        end = file.tell()
        while raw := file.readline(LINE_BYTES):
            end += len(raw)
            if not raw.strip():
                continue
            try:
                line = json.loads(raw)
            except (ValueError, RecursionError):
                while raw and not raw.endswith(b"\n"):
                    raw = file.readline(LINE_BYTES)
                    end += len(raw)
                if not raw:
                    return
                line = None
            yield line if isinstance(line, dict) else None, end


def _opened(path: Path, start: int) -> IO[bytes]:
    if path.suffix == ".zst":  # Codex compresses the logs of old conversations, which no hook reads
        import zstandard

        return io.BufferedReader(zstandard.open(path))
    file = path.open("rb")
    file.seek(start if start <= path.stat().st_size else 0)
    return file


def said(key: str | None, role: str, text: str) -> Json:
    return {"key": key, "role": role, "text": text}


def called(key: str | None, call_id: str, tool: str, arguments: Any, paths: Sequence[str] = ()) -> Json:
    """`paths` are the files that it changes."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return said(key, "assistant", text) | {"tool": tool, "call_id": call_id, "paths": paths}


def answered(key: str | None, call_id: str, content: Any, failed: object) -> Json:
    return said(key, "tool", as_text(content)) | {"call_id": call_id, "failed": bool(failed)}


def as_text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content)
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def patched(patch: str) -> list[str]:
    """The files of an `apply_patch`, also where it stands in a string of JSON or JavaScript."""
    names = re.findall(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\\n|\r|\n)", patch)
    return list(dict.fromkeys(names))


def without_tags(text: str, tags: Sequence[str]) -> str:
    """`text` without each <tag>…</tag>. One that follows a backtick is being talked about, and stays."""
    if "<" not in text or not tags:
        return text
    opening = re.compile(rf"(?<!`)<({'|'.join(tags)})(?:\s[^<>]{{0,2000}})?>")
    kept, position = [], 0
    unclosed: set[str] = set()
    for found in opening.finditer(text):
        if found.start() < position or found[1] in unclosed:
            continue
        end = text.find(f"</{found[1]}>", found.end())
        if end >= 0:
            kept.append(text[position : found.start()])
            position = end + len(f"</{found[1]}>")
        elif not unclosed and not text[: found.start()].strip() and text.startswith("\n", found.end()):
            return ""  # the client cut it short
        else:
            unclosed.add(found[1])
    return "".join([*kept, text[position:]]).strip() if kept else text


def inside(root: Path, cwd: str, path: str) -> str:
    """A file's path from the top of the repository. Empty if it lies outside."""
    if "\0" in path:  # no file has such a name, and asking for one raises
        return ""
    full = Path(os.path.realpath(Path(cwd, path)))
    return full.relative_to(root).as_posix() if path and full.is_relative_to(root) else ""
