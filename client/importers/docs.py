"""Importing a repository's documents, and bringing them up to date."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

from filelock import FileLock, Timeout

from cortex_memory.client import repo_config
from cortex_memory.client.history.importing import Progress
from cortex_memory.client.importers.documents import choosing
from cortex_memory.client.importers.documents.choosing import Pattern
from cortex_memory.client.importers.documents.notes import Document, parse
from cortex_memory.client.importers.documents.report import DocsReport
from cortex_memory.client.importers.documents.successors import Shelf
from cortex_memory.client.importers.documents.versions import Checkout, Version
from cortex_memory.client.importers.documents.writing import Read, write
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits
from cortex_memory.protocol.documents import StoredFile
from cortex_memory.protocol.errors import Conflict, Invalid
from cortex_memory.protocol.redaction import clean

_LONGEST_PATH = 900  # bytes, so that a key with a heading fits in a name
_MANUAL = "neither a decision record nor instructions for agents; `cortex import docs` reads it"


def import_docs(
    workspace: Workspace, progress: Progress | None = None, *, with_manual: bool = True, dry_run: bool = False
) -> DocsReport:
    """Read every document or, without the manual, only decision records and instructions for agents."""
    with _taking_turns(workspace, wait=120):
        run = _Import(workspace, "all" if with_manual else "rules")
        run.read(progress)
        if not dry_run:
            run.write()
    return run.report


def follow_docs(workspace: Workspace, changed: Collection[str] | None) -> None:
    """Read again the files that differ from what is stored. New ones are sought among `changed`, if given."""
    with _taking_turns(workspace, wait=120 if changed is None else 5):
        run = _Import(workspace, "news", changed)
        run.read()
        run.write()


@contextmanager
def _taking_turns(workspace: Workspace, wait: float) -> Iterator[None]:
    """Git's hooks sync in the background, and a slow one must not write over what a later one has read."""
    try:
        with FileLock(
            workspace.client.settings.home / "sync" / f"{workspace.project}.docs.lock", timeout=wait
        ):
            yield
    except Timeout:
        raise Conflict(
            "Another import of this project's documents is running. Try again when it ends."
        ) from None


class _Import:
    """One run: it chooses and reads files, and may then write them. A sync wants only the "news"."""

    def __init__(
        self,
        workspace: Workspace,
        wanted: Literal["all", "rules", "news"],
        changed: Collection[str] | None = None,
    ) -> None:
        self.client, self.wanted, self.changed = workspace.client, wanted, changed
        self.checkout = Checkout(workspace.require_root())
        self.stored = {file.path: file for file in self.client.stored_documents()}
        self.with_manual = wanted == "all" or any(map(_came_with_manual, self.stored.values()))
        self.files: dict[str, Read] = {}
        self.report = DocsReport()

        self.agreed = self._patterns_on_main()
        self.patterns = [Pattern(typed) for typed in repo_config.load(self.checkout.root).docs]
        # Nobody reads what a sync says, so one branch's patterns must not let in what others left out.
        if wanted == "news" and self.agreed is not None:
            self.patterns = self.agreed

    def _patterns_on_main(self) -> list[Pattern] | None:
        name = repo_config.FILE_NAME
        if name not in self.checkout.on_main:
            return None
        try:
            text = self.checkout.text(name, self.checkout.on_main[name])
            return [Pattern(typed) for typed in repo_config.parse(text.encode(), name).docs]
        except (Invalid, ValueError):
            return None

    def read(self, progress: Progress | None = None) -> None:
        checkout = self.checkout
        known = {*checkout.listed, *checkout.on_main, *self.stored}
        paths = sorted(path for path in known if choosing.is_document(path, self.patterns))
        are_patterns_sound = self._check_patterns(paths)
        chosen = [path for path in paths if self._is_chosen(path, are_patterns_sound)]
        checkout.look_at(chosen)
        versions = {path: checkout.version(path, self.stored.get(path)) for path in chosen}
        for done, (path, version) in enumerate(versions.items()):
            if progress:
                progress(done, len(versions))
            if not version:
                self._pass_over(path)
            elif self._is_due(path, version):
                self._read(path, version)
        # A record may have named its successor before that one was written.
        if any(file.document.is_record for path, file in self.files.items() if path not in self.stored):
            for path, version in versions.items():
                stored = self.stored.get(path)
                if version and version.blob and stored and stored.lacks_successor and path not in self.files:
                    self._read(path, version)
        self._link_records()
        if not checkout.main and checkout.head and self.files:
            self.report.warnings.append(
                "This clone has no main line, so what it imports is tied to its branch. "
                "To name one, fetch, and run `git remote set-head origin --auto`."
            )

    def _check_patterns(self, paths: list[str]) -> bool:
        present = [path for path in paths if path in self.checkout.listed or path in self.checkout.on_main]
        idle = [pattern for pattern in self.patterns if not any(map(pattern.matches, present))]
        for pattern in idle:
            self.report.warnings.append(
                f'The pattern "{pattern.typed}" in .cortex.yml matches no document. '
                "Patterns start at the top of the repository, and files that git ignores are not read."
            )
        return all(pattern.excludes for pattern in idle)

    def _is_chosen(self, path: str, are_patterns_sound: bool) -> bool:
        stored = self.stored.get(path)
        reason = choosing.why_left_out(path, self.patterns)
        if not stored or not stored.is_live:
            if reason:
                self.report.skipped[reason].append(path)
                return False
            return bool(stored) or self._is_worth_opening(path)
        if not reason or self.wanted != "all":
            return True
        # Dropping what is stored takes this command, and patterns that everyone has.
        is_agreed = choosing.why_left_out(path, self.agreed or []) and (self.agreed or not self.patterns)
        is_behind = stored.source and stored.source.on_main and self.checkout.is_behind(stored.source)
        if is_agreed and are_patterns_sound and not is_behind and path in self.checkout.on_main:
            self.files[path] = Read(Version(None))
            self.report.retired.append(f"{path}: {reason}")
            return False
        self.report.kept["left out by patterns that are not on the main line, or match nothing"].append(path)
        return True

    def _is_worth_opening(self, path: str) -> bool:
        """A quick sync leaves the rest of a large manual to the next thorough one."""
        return self.changed is None or path in self.changed or choosing.is_rule_by_name(path)

    def _pass_over(self, path: str) -> None:
        stored = self.stored.get(path)
        if stored and stored.is_live:
            self.report.kept["read from another branch or clone, or from a later commit"].append(path)
        elif path in self.checkout.here:
            self.report.skipped["no longer in force on the main line"].append(path)
        elif path in self.checkout.listed:
            self.report.skipped["a link, or no readable file"].append(path)

    def _is_due(self, path: str, version: Version) -> bool:
        stored = self.stored.get(path)
        if not stored or not stored.source:
            return self._is_worth_opening(path)
        if not version.blob:
            return stored.source.blob is not None
        held = Version(stored.source.blob, stored.branch, stored.source.edited_blob)
        return self.wanted != "news" or version != held

    def _read(self, path: str, version: Version) -> None:
        stored = self.stored.get(path)
        if not version.blob:
            self.files[path] = Read(version)
            if stored and stored.is_live:
                self.report.retired.append(f"{path}: the file was removed")
            return
        try:
            if self._is_plainly_unwanted(path, version.edited_blob or version.blob):
                self.report.skipped[_MANUAL].append(path)
                return
            read = self._parsed(path, version.blob, version)
        except (OSError, ValueError) as error:
            self.report.refused.append(f"{path}: {error}")
            return
        reason = read.document.skipped
        if not reason and not stored and not read.document.is_record:
            reason = self._why_no_notes(path)
        if reason:
            self.report.skipped[reason].append(path)
            if stored:
                self.files[path] = Read(read.version)
            return
        self.files[path] = read
        self.report.add(path, read.document, version.branch)

    def _is_plainly_unwanted(self, path: str, blob: str) -> bool:
        """Spares `init` the parsing of a whole manual. A record among its pages would have this word."""
        if path in self.stored or choosing.may_be_record(path) or self._why_no_notes(path) != _MANUAL:
            return False
        return "decision" not in self.checkout.text(path, blob).lower()

    def _why_no_notes(self, path: str) -> str | None:
        if choosing.is_instructions(path) or choosing.is_named(path, self.patterns):
            return None
        if path.lower().endswith(".rst"):
            return choosing.RST_MANUAL
        return None if self.with_manual else _MANUAL

    def _parsed(self, path: str, blob: str, version: Version) -> Read:
        """The main branch's own edits are taken at once, unless they would take something out of force."""
        if limits.size(path) > _LONGEST_PATH or clean(path) != path:
            raise ValueError("its path is too long, or looks like a secret. Rename it.")
        edited = None
        if version.edited_blob:
            edited = parse(path, self.checkout.text(path, version.edited_blob))
        try:
            agreed = parse(path, self.checkout.text(path, blob))
        except ValueError:
            if not edited:
                raise
            return Read(version, edited)  # the edit mends it
        if edited and not _takes_out_of_force(agreed, edited):
            return Read(version, edited)
        if not version.branch and self.checkout.here.get(path) != blob and self.checkout.main:
            why = f"as on {self.checkout.main.name}, until this checkout's version reaches it"
            self.report.kept[why].append(path)
        return Read(replace(version, edited_blob=None), agreed)

    def _link_records(self) -> None:
        records = {path: file.document for path, file in self.files.items() if file.document.is_record}
        shelf = Shelf([*records, *(path for path, file in self.stored.items() if file.is_record)])
        said_to_replace: dict[str, list[str]] = defaultdict(list)
        for path, document in records.items():
            if document.supersedes and (older := shelf.find(document.supersedes, path)):
                said_to_replace[older].append(path)
        for path, document in records.items():
            [note] = document.notes
            newer = [other for other in said_to_replace[path] if records[other].notes[0].state == "accepted"]
            if note.state == "accepted" and newer:
                self.report.warnings.append(
                    f"{path}: it stays in force, although {newer[0]} says that it supersedes it. "
                    'If none of it holds, make its status "Superseded by".'
                )
            if note.state != "ended":
                continue
            successor = shelf.find(note.successor, path) if note.successor else next(iter(newer), None)
            if successor:
                self.files[path].successor = successor
            elif note.successor:
                self.report.warnings.append(
                    f"{path}: it is retired, but not linked to its successor: "
                    f'"{limits.clip(note.successor, 100)}" fits no record here, or several.'
                )

    def write(self) -> None:
        for path, read in self.files.items():
            read.reworded = self.stored[path].reworded if path in self.stored else []
        self.report.refused += write(self.client, self.checkout, self.files, self.with_manual)


def _came_with_manual(file: StoredFile) -> bool:
    if file.source:
        return file.source.with_manual
    return not file.is_record and not choosing.is_instructions(file.path)


def _takes_out_of_force(before: Document, after: Document) -> bool:
    states = {note.key: note.state for note in after.notes}
    return any(states.get(note.key) not in (note.state, "accepted") for note in before.notes)
