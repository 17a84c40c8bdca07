"""What Cortex owns in a file. Each edit maps the file's text to new text, and knows its own reverse.

An absent file is the empty string, both ways. An edit that cannot be made safely raises ValueError.
"""

import copy
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex_memory.integrations.wiring import jsonc, toml
from cortex_memory.integrations.wiring.launch import PASSED_ON, runs_cortex

Document = dict[str, Any]
_BLOCK = r"(?ms)^# cortex: begin\n(.*?)^# cortex: end$\n?"


@dataclass(frozen=True)
class Edit(ABC):
    path: Path
    mode: int = field(default=0o666, kw_only=True)  # of a new file, before the umask

    @abstractmethod
    def add(self, text: str) -> str: ...

    @abstractmethod
    def remove(self, text: str) -> str: ...


@dataclass(frozen=True)
class WholeFile(Edit):
    """A file that is all ours for as long as it contains `mark`."""

    content: str
    mark: str = ""

    def add(self, text: str) -> str:
        return self.content if not text or self.mark in text else text

    def remove(self, text: str) -> str:
        return "" if self.mark in text else text


@dataclass(frozen=True)
class Block(Edit):
    """Lines between two `#` comments, at the end of a file that others also write."""

    lines: str

    def add(self, text: str) -> str:
        block = f"# cortex: begin\n{self.lines}\n# cortex: end\n"
        if block in text:
            return text
        text = self.remove(text)
        return text + ("\n" if text and not text.endswith("\n") else "") + block

    def remove(self, text: str) -> str:
        return re.sub(_BLOCK, "", text)


@dataclass(frozen=True)
class Ignored(Block):
    """One pattern in git's exclude file, beside those that other clients' wiring has put in our block."""

    def add(self, text: str) -> str:
        found = re.search(_BLOCK, text)
        patterns = found[1].splitlines() if found else []
        if self.lines in patterns:
            return text
        return Block(self.path, "\n".join([*patterns, self.lines])).add(text)


@dataclass(frozen=True)
class Several(Edit):
    """The edits of one file."""

    edits: tuple[Edit, ...]

    def add(self, text: str) -> str:
        for edit in self.edits:
            text = edit.add(text)
        return text

    def remove(self, text: str) -> str:
        for edit in reversed(self.edits):
            text = edit.remove(text)
        return text


@dataclass(frozen=True)
class Server(Edit):
    """The `cortex` entry in a client's table of MCP servers. Keys that the user added to it are kept."""

    table: str
    entry: Document
    variables: str = "env"
    presets: Document = field(default_factory=dict)  # for a new entry. From then on they are the user's

    def add(self, text: str) -> str:
        return _rewrite(self.path, text, self._add)

    def remove(self, text: str) -> str:
        return _rewrite(self.path, text, self._remove)

    def _add(self, document: Document) -> None:
        entry = _child(_child(document, self.table, dict), "cortex", dict)
        if entry and not _is_our_server(entry):
            raise ValueError("it already has a server named cortex that does not run `cortex mcp`")
        is_new = not entry
        theirs = _child(entry, self.variables, dict)
        variables = {name: value for name, value in theirs.items() if name not in PASSED_ON}
        variables |= self.entry.get(self.variables, {})
        del entry[self.variables]
        entry |= self.entry
        if variables:
            entry[self.variables] = variables
        if is_new:
            entry |= self.presets

    def _remove(self, document: Document) -> None:
        servers = document.get(self.table)
        if isinstance(servers, dict) and _is_our_server(servers.get("cortex")):
            del servers["cortex"]
            if not servers:
                del document[self.table]


@dataclass(frozen=True)
class Hooks(Edit):
    """Our handlers among a client's hooks. Each event has a list of handlers, or of groups of them."""

    events: dict[str, list[Document]]
    version: int | None = None  # of the file's format, where the client asks for one

    def add(self, text: str) -> str:
        return _rewrite(self.path, text, self._add)

    def remove(self, text: str) -> str:
        return _rewrite(self.path, text, self._remove)

    def _add(self, document: Document) -> None:
        if self.version:
            document.setdefault("version", self.version)
        hooks = _child(document, "hooks", dict)
        for event, ours in self.events.items():
            groups = _child(hooks, event, list)
            if [group for group in groups if _our_handlers(group)] != ours:
                hooks[event] = _without_our_handlers(groups) + ours

    def _remove(self, document: Document) -> None:
        hooks = document.get("hooks")
        if not isinstance(hooks, dict):
            return
        for event, groups in list(hooks.items()):
            if isinstance(groups, list) and any(map(_our_handlers, groups)):
                hooks[event] = _without_our_handlers(groups)
                if not hooks[event]:
                    del hooks[event]
                if not hooks:
                    del document["hooks"]
        if document == {"version": self.version}:
            document.clear()


def read_settings(path: Path) -> Document:
    """A client's own settings. Empty if there are none."""
    text = path.read_text("utf-8-sig") if path.exists() else ""
    return dict((toml if path.suffix == ".toml" else jsonc).loads(text))


def _rewrite(path: Path, text: str, change: Callable[[Document], None]) -> str:
    """Apply `change` to the file's value, and check that the new text says exactly that."""
    syntax = toml if path.suffix == ".toml" else jsonc
    try:
        old = syntax.loads(text)
    except ValueError as error:
        raise ValueError(f"it does not parse ({str(error).replace('<string>:', 'line ')})") from None
    if not isinstance(old, dict):
        raise ValueError("it does not hold an object")
    new = copy.deepcopy(old)
    change(new)
    if new == old:
        return text
    patched: str = syntax.patch(text, new)
    if syntax.loads(patched) != new:
        raise ValueError("its layout cannot be edited without touching other entries")
    return "" if "".join(patched.split()) in ("", "{}") else patched


def _child(parent: Document, key: str, kind: type) -> Any:
    child = parent.setdefault(key, kind())
    if not isinstance(child, kind):
        raise ValueError(f"its `{key}` is not {'a list' if kind is list else 'an object'}")
    return child


def _is_our_server(entry: Any) -> bool:
    return isinstance(entry, dict) and runs_cortex(_words(entry), "mcp")


def _our_handlers(group: Any) -> list[Any]:
    handlers = group.get("hooks", [group]) if isinstance(group, dict) else None
    if not isinstance(handlers, list):
        return []
    return [handler for handler in handlers if isinstance(handler, dict) and _is_our_handler(handler)]


def _is_our_handler(handler: Document) -> bool:
    """Only a bare `cortex hook` is ours; a script of the user's that also calls it is theirs."""
    words = _words(handler)
    if len(words) == 1:
        try:
            words = shlex.split(words[0])
        except ValueError:
            return False
    rest = " ".join(words[2:])
    return runs_cortex(words[:2], "hook") and bool(re.fullmatch(r"\w* ?(?:\|\| (?:exit 1|true))?", rest))


def _without_our_handlers(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        if not (ours := _our_handlers(group)):
            kept.append(group)
        elif theirs := [handler for handler in group.get("hooks", []) if handler not in ours]:
            kept.append(group | {"hooks": theirs})
    return kept


def _words(entry: Document) -> list[str]:
    """The command line of an entry, whether it is one list or a command with `args`."""
    parts = (entry.get("command", []), entry.get("args", []))
    return [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]
