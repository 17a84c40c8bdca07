"""Ranked ids, to the hits that a reply shows."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.ranking import Ranked
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.items import OUTDATED
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.search import Confidence, Hit, SearchIn

SQL = load_queries(__name__)
SNIPPET_CHARS = 240
LEAD_IN_CHARS = 40
TITLE_BYTES = 300
MOST_REPLACED = 2


Rows = Mapping[str, Mapping[str, Any]]


async def fetch(db: Db, project: Project, ranked: Sequence[Ranked], as_of: datetime | None) -> Rows:
    """By id: what a hit shows of each memory, and the `text` of its best passage."""
    ids, positions = [item.id for item in ranked], [item.position for item in ranked]
    rows = await db.fetch(SQL["hits"], project.id, ids, positions)
    marks = await read.marks(db, project.id, ids, as_of=as_of)
    return {row["id"]: {**row, "outdated_by": None, **marks[row["id"]]} for row in rows}


def shown(
    ranked: Sequence[Ranked], rows: Rows, verdicts: Mapping[str, Confidence], query: SearchIn
) -> list[Hit]:
    sought = {word[:5] for word in words(query.query[:1000]) if len(word) > 3 or not word.isascii()}
    return [_hit(item, rows[item.id], verdicts[item.id], sought, query.explain) for item in ranked]


def _hit(
    item: Ranked, row: Mapping[str, Any], confidence: Confidence, sought: set[str], explain: bool
) -> Hit:
    text = row["text"].removeprefix(" ".join(row["title"].split())).lstrip()
    status = OUTDATED if row["outdated_by"] else row["status"]
    return Hit(
        **{**row, "title": clip(row["title"], TITLE_BYTES), "status": status},
        snippet=snippet(text, sought),
        replaces=list(item.replaces[:MOST_REPLACED]) or None,
        confidence=confidence,
        score=round(item.score, 4),
        signals={name: round(share, 4) for name, share in item.shares.items()} if explain else None,
    )


def snippet(text: str, sought: set[str]) -> str:
    """The stretch of `text` that holds most of what is sought; its start, if that does as well."""
    if len(text) <= SNIPPET_CHARS:
        return text
    lower = text.lower()
    places = [place for word in sought if (place := lower.find(word)) >= 0]
    start = max(
        sorted({0, *(max(0, place - LEAD_IN_CHARS) for place in places)}),
        key=lambda start: sum(start <= place < start + SNIPPET_CHARS - LEAD_IN_CHARS for place in places),
    )
    if start:
        start = text.find(" ", start, start + LEAD_IN_CHARS) + 1 or start
    end = start + SNIPPET_CHARS
    lead = "…" if start else ""
    tail = "…" if end < len(text) else ""
    return lead + text[start:end] + tail
