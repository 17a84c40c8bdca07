"""The notes that a new note may replace. Its writer is shown them, and judges."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from asyncpg import Record

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text.splitting import split
from cortex_memory.daemon.text.wording import stems
from cortex_memory.protocol.memories import WRITTEN, Memory, Rival
from cortex_memory.protocol.render.text import one_line

SQL = load_queries(__name__)
NEAREST_DECISIONS = 5
DECISIONS_READ = 2000
NEAREST_NOTES = 3
NOTES_READ = 200  # of each kind
EMBEDDING_SECONDS = 1.0
TITLE_WEIGHT = 2
# Nearness in meaning, from 0 for unrelated decisions to 1.
SAME_MEANING = 0.6
SAME_AREA = 0.25
MANY_WORDS = 50
"""With this many, shared words count as much as meaning. Two one-line decisions share few, and by chance."""


async def may_replace(services: Services, project_id: int, note: Memory) -> list[Rival]:
    # A rejected or proposed decision replaces nothing, and a revision's writer has been told already.
    if note.status != "active" or note.revision > 1:
        return []
    if note.kind == "decision":
        rows = await _nearest_decisions(services, project_id, note)
    elif note.kind == "knowledge" and note.origin in WRITTEN:
        rows = await _with_like_titles(services, project_id, note)
    else:
        return []
    return [Rival(id=row["id"], title=one_line(row["title"])) for row in rows]


async def _nearest_decisions(services: Services, project_id: int, decision: Memory) -> list[Record]:
    """There is no floor: "Switch to pnpm" is far from "We install with npm", and still nearest."""
    model, vector, floor = await _embedded(services, decision)
    rows = await services.pool.fetch(
        SQL["decisions"], project_id, decision.id, model, vector, DECISIONS_READ, "active"
    )
    if not rows or rows[0]["id"] != decision.id:  # it has been purged meanwhile
        return []
    own, *others = rows
    # One that has no vector yet is taken to be as near in meaning as the average.
    typical = fmean([row["cosine"] for row in others if row["cosine"] is not None] or [0])
    weight_of_words = min(1, len(own["terms"].split()) / MANY_WORDS)
    scores = {}
    for row, by_words in zip(others, _by_words(own, others), strict=True):
        if row["cosine"] is None:
            scores[row["id"]] = typical / (1 - floor) + by_words
        else:
            scores[row["id"]] = row["cosine"] / (1 - floor) + weight_of_words * by_words
    return sorted(others, key=lambda row: -scores[row["id"]])[:NEAREST_DECISIONS]


async def rejected_before(services: Services, project_id: int, note: Memory) -> list[Rival]:
    """The rejected decisions that a new one seems to propose again. This is a warning, so it has a floor."""
    if note.kind != "decision" or note.status == "rejected" or note.revision > 1:
        return []
    if not await read.count(services.pool, project_id, Filter(kinds=["decision"], statuses=["rejected"])):
        return []
    model, vector, floor = await _embedded(services, note)
    asked = (project_id, note.id, model, vector, DECISIONS_READ, "rejected")
    rows = await services.pool.fetch(SQL["decisions"], *asked)
    if not rows or rows[0]["id"] != note.id:
        return []
    ours, alike = stems(f"{note.title} {note.choice}"), []
    for row in rows[1:]:
        nearness = ((row["cosine"] or 0) - floor) / (1 - floor)
        if nearness >= SAME_MEANING or _proposes(ours, row["title"], nearness):
            alike.append((nearness, Rival(id=row["id"], title=one_line(row["title"]))))
    alike.sort(key=lambda pair: -pair[0])
    return [rival for _, rival in alike[:NEAREST_NOTES]]


def _proposes(ours: frozenset[str], rejected_title: str, nearness: float) -> bool:
    """What "Use rich for help pages" turned down is rich. To share only "help pages" is no repeat."""
    title = re.sub(r"(?i)^\W*(?:adr\W*)?\d+", "", rejected_title)
    thing, purpose = map(stems, [*re.split(r"(?i) (?:for|as) ", title, maxsplit=1), ""][:2])
    if not thing or len(thing & ours) < 0.75 * len(thing):
        return False
    return not purpose or bool(purpose & ours) or ours <= thing or nearness >= SAME_AREA


async def _embedded(services: Services, decision: Memory) -> tuple[str | None, str | None, float]:
    """The model, the decision's vector, and the cosine of unrelated texts. The write is waiting for it."""
    if services.encoder:
        with suppress(ModelDown, TimeoutError):
            async with asyncio.timeout(EMBEDDING_SECONDS):
                space = await services.encoder.space_now()
                opening = split(decision.title, decision.text)[0].text
                [vector] = await services.encoder.passages([opening], space)
            if vector is not None and vector.any():
                return space.id, str(vector.tolist()), space.floor
    return None, None, 0.0


def _by_words(own: Record, others: Sequence[Record]) -> list[float]:
    """The cosine of each one's words to those of `own`. Rare words, and those of a title, count more."""
    rows = [own, *others]
    terms = [set(row["terms"].split()) for row in rows]
    holders = Counter(term for held in terms for term in held)
    rarity = {term: math.log1p(len(rows) / count) for term, count in holders.items()}
    weights = []
    for row, held in zip(rows, terms, strict=True):
        weight = {term: rarity[term] for term in held}
        for term in held.intersection(row["title_terms"].split()):
            weight[term] *= TITLE_WEIGHT
        weights.append(weight)
    ours, cosines = weights[0], []
    our_length = math.hypot(*ours.values())
    for theirs in weights[1:]:
        shared = sum(ours[term] * theirs[term] for term in ours.keys() & theirs.keys())
        cosines.append(shared / (our_length * math.hypot(*theirs.values()) or 1))
    return cosines


async def _with_like_titles(services: Services, project_id: int, note: Memory) -> list[Record]:
    """Knowledge mostly adds to what is known, so only a note with much the same title is worth naming."""
    rows = await services.pool.fetch(SQL["titles"], project_id, NOTES_READ)
    terms = {row["id"]: set(row["title_terms"].split()) for row in rows}
    ours = terms.pop(note.id, set())
    shared = {id: len(ours & theirs) for id, theirs in terms.items()}
    alike = {id for id, theirs in terms.items() if 2 * shared[id] >= max(min(len(ours), len(theirs)), 3)}
    named = [row for row in rows if row["id"] in alike]
    return sorted(named, key=lambda row: -shared[row["id"]])[:NEAREST_NOTES]
