"""Ranked ids, to the hits that a reply shows."""

from collections.abc import Sequence

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.recall.ranking import Ranked
from cortex_memory.daemon.recall.words import words
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.recall import Hit, SearchIn

SQL = load_queries(__name__)
SNIPPET_CHARS = 240
TITLE_BYTES = 300


async def hits(db: Db, project: Project, ranked: Sequence[Ranked], query: SearchIn) -> list[Hit]:
    ids, positions = [item.id for item in ranked], [item.position for item in ranked]
    rows = {row["id"]: dict(row) for row in await db.fetch(SQL["hits"], project.id, ids, positions)}
    sought = {word[:5] for word in words(query.query)[:100] if len(word) > 3 or not word.isascii()}
    found = []
    for item in ranked:
        if row := rows.get(item.id):
            text = row.pop("text").removeprefix(" ".join(row["title"].split())).lstrip()
            row["title"] = clip(row["title"], TITLE_BYTES)
            shares = {name: round(share, 4) for name, share in item.shares.items()} if query.explain else None
            found.append(
                Hit(**row, snippet=snippet(text, sought), score=round(item.score, 4), signals=shares)
            )
    return found


def snippet(text: str, sought: set[str]) -> str:
    """The stretch of `text` that holds most of what is sought; its start, if that does as well."""
    if len(text) <= SNIPPET_CHARS:
        return text
    lower = text.lower()
    places = [place for word in sought if (place := lower.find(word)) >= 0]
    starts = sorted(
        {
            0,
            *(
                text.rfind(" ", max(0, place - 60), max(0, place - 30)) + 1 or max(0, place - 30)
                for place in places
            ),
        }
    )
    start = max(
        starts, key=lambda start: sum(start <= place < start + SNIPPET_CHARS - 20 for place in places)
    )
    end = start + SNIPPET_CHARS
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
