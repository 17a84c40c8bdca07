"""Turn edits into exact changes to bytes, which can be shown as a diff or applied."""

import difflib
import json
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cortex_memory.integrations.wiring.edits import Edit, Several

BOM = "\ufeff"
MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class Site:
    """A work tree, and the git directory that all its worktrees share."""

    root: Path
    git_dir: Path

    @property
    def state(self) -> Path:
        """Where Cortex keeps what is private to this clone."""
        return self.git_dir / "cortex"

    def name(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def holds(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(top.resolve()) for top in (self.root, self.git_dir))


@dataclass(frozen=True)
class Change:
    edit: Edit
    before: str | None  # None: there is no such file
    after: str | None


@dataclass(frozen=True)
class Refusal:
    """A file that is left as it is, because changing it might lose something."""

    edit: Edit
    reason: str


@dataclass
class Plan:
    site: Site
    changes: list[Change] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)

    def diff(self) -> str:
        lines: list[str] = []
        for change in self.changes:
            name = self.site.name(change.edit.path)
            lines += difflib.unified_diff(
                (change.before or "").splitlines(),
                (change.after or "").splitlines(),
                "/dev/null" if change.before is None else f"a/{name}",
                "/dev/null" if change.after is None else f"b/{name}",
                lineterm="",
            )
        return "\n".join(lines)

    def apply(self) -> None:
        """Make the changes. One that the file system refuses moves to `refusals`."""
        for change in list(self.changes):
            try:
                _write(change.edit.path, change.after, change.edit.mode)
                _keep_original(self.site, change)
            except OSError as error:
                self.changes.remove(change)
                self.refusals.append(Refusal(change.edit, error.strerror or str(error)))


def install(site: Site, edits: Iterable[Edit]) -> Plan:
    return _plan(site, edits, _added)


def uninstall(site: Site, edits: Iterable[Edit]) -> Plan:
    return _plan(site, edits, partial(_restored, site))


def holds_ours(edit: Edit, text: str | None) -> bool:
    return without_ours(edit, text) != text


def _plan(site: Site, edits: Iterable[Edit], outcome: Callable[[Edit, str | None], str | None]) -> Plan:
    plan = Plan(site)
    by_file: dict[str, list[Edit]] = {}  # clients may share a file, directly or through a link
    for edit in edits:
        by_file.setdefault(os.path.realpath(edit.path), []).append(edit)
    for first, *others in by_file.values():
        edit = Several(first.path, (first, *others), mode=first.mode) if others else first
        try:
            before = _read(site, edit.path)
            after = outcome(edit, before)
        except (ValueError, OSError, RuntimeError) as error:
            plan.refusals.append(Refusal(edit, str(error)))
        else:
            if after != before:
                plan.changes.append(Change(edit, before, after))
    return plan


def _added(edit: Edit, text: str | None) -> str:
    return _in_its_style(text or "", edit.add)


def without_ours(edit: Edit, text: str | None) -> str | None:
    if not text:
        return text
    return _in_its_style(text, edit.remove) or None


def _in_its_style(text: str, transform: Callable[[str], str]) -> str:
    """Run `transform` on plain text, then give back the file's byte-order mark and line endings."""
    bom = BOM if text.startswith(BOM) else ""
    newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    result = transform(text.removeprefix(bom).replace(newline, "\n"))
    return result and bom + result.replace("\n", newline)


def _restored(site: Site, edit: Edit, text: str | None) -> str | None:
    """The text without our part: the very bytes from before `init`, if nobody has changed the rest."""
    removed = without_ours(edit, text)
    original = _originals(site).get(site.name(edit.path))
    untouched = (
        original is not None and removed != text and removed == without_ours(edit, _added(edit, original))
    )
    return original if untouched else removed


def _keep_original(site: Site, change: Change) -> None:
    """Save a file's text when removal alone would not give it back, as with `{"mcpServers": {}}`."""
    edit, before, after = change.edit, change.before, change.after
    originals, name = _originals(site), site.name(edit.path)
    was_ours, is_ours = holds_ours(edit, before), holds_ours(edit, after)
    if was_ours and is_ours:
        return
    originals.pop(name, None)
    if is_ours and before is not None and without_ours(edit, after) != before:
        originals[name] = before
    _write(site.state / "originals.json", json.dumps(originals) if originals else None, 0o600)


def _originals(site: Site) -> dict[str, str]:
    path = site.state / "originals.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _read(site: Site, path: Path) -> str | None:
    if not site.holds(path):
        raise ValueError(f"it leads outside the repository, to {path.resolve()}")
    if not path.exists():
        return None
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError("it is over 1 MB")
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None


def _write(path: Path, text: str | None, mode: int) -> None:
    """Replace or delete the file in one step. A symbolic link stays one, and permissions are kept."""
    path = path.resolve()
    if text is None:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs(path.parent)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode, exist_ok=False)
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
