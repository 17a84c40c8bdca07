"""Stores what search needs of a memory, inside the transaction that writes it."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.text.citations import citations
from cortex_memory.daemon.text.splitting import split
from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)
MOST_ANCHOR_WORDS = 2000


async def replace(db: Db, project_id: int, memories: Sequence[Memory]) -> None:
    """A passage whose text is unchanged keeps its vector."""
    headings: list[dict[str, Any]] = []
    passages: list[dict[str, Any]] = []
    ends = []
    for memory in memories:
        pieces = split(memory.title, memory.text, dialogue=memory.kind == "episode")
        headings.append(_heading(memory))
        if memory.revision > 1:
            ends.append((project_id, memory.id, len(pieces)))
        place = {"memory_id": memory.id, "at": memory.at.astimezone(UTC)}
        passages += [
            place | {"position": n, "aside": piece.aside, "text": piece.text, "terms": _joined(piece.text)}
            for n, piece in enumerate(pieces)
        ]
    await db.execute(SQL["replace"], project_id, headings, passages)
    if ends:
        await db.executemany(SQL["trim"], ends)


def _heading(memory: Memory) -> dict[str, Any]:
    key = [] if memory.key in (memory.id, memory.sha) or memory.kind == "episode" else [memory.key]
    anchor_words = list(dict.fromkeys(words(" ".join([*key, *memory.tags, *memory.paths]))))
    return {
        "memory_id": memory.id,
        "title_words": _joined(memory.title),
        "anchor_words": " ".join(anchor_words[:MOST_ANCHOR_WORDS]),
        "cites": citations(memory.title, memory.text),
    }


def _joined(text: str) -> str:
    return " ".join(words(text))
