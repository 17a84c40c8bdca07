"""What an edit is held against: guarded commits, rules and risks. The client has the code, and judges."""

from collections import defaultdict
from pathlib import PurePosixPath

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
        rules=_rules(written["rules"], files, names),
        risks=await ties.of(db, project_id, written["risks"], only=ask.paths),
        knows_head=written["knows_head"],
    )


def _rules(decisions: list[dict[str, list[str]]], files: list[str], names: list[str]) -> list[Rule]:
    """A rule holds for its files, for all that is in its folders, and with no paths for every file."""
    under: dict[str, set[str]] = defaultdict(set)
    for file, name in zip(files, names, strict=True):
        for path in (name, *map(str, PurePosixPath(file).parents)):
            under[path].add(file)
    rules = []
    for decision in decisions:
        if bound := {file for path in decision["paths"] or ["."] for file in under[path]}:
            rules.append(Rule(memory=decision["id"], files=sorted(bound), forbid=decision["forbid"]))
    return rules
