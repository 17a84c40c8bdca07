"""What an edit is held against: guarded commits, rules and risks. The client has the code, and judges."""

from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from cortex_memory.daemon.features.guard import ties
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.protocol.guard import Evidence, EvidenceIn, Guarded, Rule
from cortex_memory.protocol.memories import every_spelling

SQL = load_queries(__name__)
_WARNINGS = [*every_spelling("gotcha"), *every_spelling("failed_attempt"), "risk"]


async def gather(db: Db, project_id: int, ask: EvidenceIn) -> Evidence:
    pairs = await db.fetch(SQL["names"], project_id, ask.paths)
    files, names = [row["file"] for row in pairs], [row["name"] for row in pairs]
    guarded = await db.fetch(SQL["guarded"], project_id, files, names, ask.fingerprints)
    [written] = await db.fetch(SQL["written"], project_id, names, _WARNINGS, ask.head)
    return Evidence(
        guarded=[Guarded(**row) for row in guarded],
        rules=await _rules(db, project_id, written["rules"], files, names),
        risks=await ties.of(db, project_id, written["risks"], only=ask.paths),
        knows_head=written["knows_head"],
    )


async def _rules(
    db: Db, project_id: int, decisions: list[dict[str, Any]], files: list[str], names: list[str]
) -> list[Rule]:
    """A rule holds for its files, for all that is in its folders, and with no paths for every file."""
    under: dict[str, set[str]] = defaultdict(set)
    for file, name in zip(files, names, strict=True):
        for path in (name, *map(str, PurePosixPath(file).parents)):
            under[path].add(file)
    rules = []
    for decision in decisions:
        bound: set[str] = set()
        for path in decision["paths"] or ["."]:
            bound |= under[path]
            if "*" in path:
                bound.update(file for file in files if _matches(file, path))
        if not bound:
            continue
        rule = Rule(memory=decision["id"], files=sorted(bound), forbid=decision["forbid"])
        if decision["has_places"]:
            rule.tie = next(iter((await ties.of(db, project_id, [rule.memory])).ties), None)
        rules.append(rule)
    return rules


def _matches(file: str, pattern: str) -> bool:
    """`src/**/*.py` also stands for the files directly in `src`."""
    return fnmatchcase(file, pattern) or fnmatchcase(file, pattern.replace("**/", ""))
