"""Today's files, each with what is recorded about it under all of its names."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from cortex_memory.daemon.features import survey
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.trails import Coverage, CoverageIn, FileCoverage

SQL = load_queries(__name__)


class Renames:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._earlier: dict[str, list[str]] = defaultdict(list)
        self._later: dict[str, list[str]] = defaultdict(list)
        for old, new in pairs:
            self._earlier[new].append(old)
            self._later[old].append(new)

    def earlier(self, path: str) -> list[str]:
        return _reached(path, self._earlier)

    def later(self, path: str) -> list[str]:
        return _reached(path, self._later)

    def is_former(self, path: str) -> bool:
        """Whether it was renamed, and never renamed back."""
        return any(path not in self.later(new) for new in self._later.get(path, ()))


def _reached(path: str, steps: dict[str, list[str]]) -> list[str]:
    """Nearest first, without `path` itself."""
    names = [path]
    for name in names:
        names += [other for other in steps.get(name, ()) if other not in names]
    return names[1:]


async def renames(db: Db, project_id: int) -> Renames:
    return Renames((row["alias"], row["value"]) for row in await db.fetch(SQL["renames"], project_id))


async def todays_files(db: Db, project_id: int, renamed: Renames) -> Collection[str]:
    """Until a checkout has reported, all that can be told is which of the recorded paths were renamed."""
    if await survey.last(db, project_id):
        return await survey.versions(db, project_id)
    recorded = [row["value"] for row in await db.fetch(SQL["recorded_paths"], project_id)]
    return {path for path in recorded if not renamed.is_former(path)}


async def is_recorded(db: Db, project_id: int, path: str) -> bool:
    """Whether any memory names just this path."""
    return bool(await db.fetchval(SQL["is_recorded"], project_id, path))


async def authors(db: Db, project_id: int, ids: Sequence[str]) -> Counter[str]:
    """How many of the changes among these memories each author made."""
    return Counter({row["author"]: row["count"] for row in await db.fetch(SQL["authors"], project_id, ids)})


async def rules(db: Db, project_id: int) -> list[Item]:
    """The decisions in force that forbid some text."""
    return await read.items(db, project_id, await read.by_query(db, SQL["rules"], project_id))


def binds(rule: Item, file: str, earlier_names: Collection[str]) -> bool:
    """Whether a rule names the file, or a folder above it. One with no paths holds everywhere."""
    return not {file, *earlier_names, *map(str, PurePosixPath(file).parents)}.isdisjoint(rule.paths)


async def coverage(db: Db, project_id: int, ask: CoverageIn) -> Coverage:
    renamed = await renames(db, project_id)
    folder = ask.under.strip("/")
    files: dict[str, FileCoverage] = {}
    known_as: dict[str, list[str]] = defaultdict(list)  # by any name, the files that have had it
    for path in await todays_files(db, project_id, renamed):
        if not folder or path.startswith(f"{folder}/"):
            files[path] = FileCoverage(path=path, changes=0, reasons=0, earlier=renamed.earlier(path))
            for name in (path, *files[path].earlier):
                known_as[name].append(path)

    total = 0
    for paths, is_change, explains in await db.fetch(SQL["memories"], project_id, survey.REASON_CHARS):
        total += is_change
        # A set, since the commit that renames a file has both of its names.
        for path in {path for name in paths for path in known_as.get(name, ())}:
            files[path].changes += is_change
            files[path].reasons += explains

    changed = [file for file in files.values() if file.changes]
    changed.sort(key=lambda file: (-file.changes, file.path))
    shown = changed[: ask.limit]
    fixes, in_force = await survey.guarded(db, project_id), await rules(db, project_id)
    for file in shown:
        file.fixes = fixes.get(file.path, 0)
        file.rules = sum(binds(rule, file.path, file.earlier) for rule in in_force)
    return Coverage(changes=total, files=shown, more=len(changed) - len(shown))
