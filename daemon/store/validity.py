"""When each fact held. It is worked out anew from the facts' own times, so arrival order cannot matter.

A fact that a later one has ended is retired with no `superseded_by`. One that has it was retired by
`supersedes`, and stays as it is.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import names, read
from cortex_memory.daemon.text.spelling import spelling
from cortex_memory.protocol.drafts import AnyDraft
from cortex_memory.protocol.memories import Memory

if TYPE_CHECKING:
    from cortex_memory.daemon.store.write import Write

SQL = load_queries(__name__)
READ_THROUGH = 100
"""Up to this many facts about a subject are simply all looked at."""


def dated_in_order(drafts: Sequence[AnyDraft], now: datetime) -> Iterator[AnyDraft]:
    """Undated facts that arrive together happened in the order given."""
    for back, draft in enumerate(drafts, 1 - len(drafts)):
        undated = draft.kind == "fact" and not draft.at and not draft.key and not draft.written_at
        yield draft.model_copy(update={"at": now + timedelta(microseconds=back)}) if undated else draft


async def anchor(write: "Write", facts: Sequence[Memory]) -> None:
    """Tie facts to every name of their subjects and objects, which search then matches."""
    known = await _names(write, facts)
    await write.db.execute(SQL["unanchor"], write.project.id, [fact.id for fact in facts])
    await write.anchor(
        (fact.id, "entity", name, "fact")
        for fact in facts
        for name in (*known[fact.subject or ""], *known[fact.object or ""])
    )


async def rivals_of(db: Db, project_id: int, facts: Sequence[Memory]) -> list[Memory]:
    """Every fact, current or not, with one of these facts' subjects and one of their predicates."""
    known = await names.resolve(db, project_id, (fact.subject or "" for fact in facts))
    subjects = {name for group in known.values() for name in group}
    ids = await names.about(db, project_id, subjects, {fact.predicate or "" for fact in facts})
    found = await read.by_ids(db, project_id, ids)
    return [fact for fact in found if spelling(fact.subject or "") in subjects]  # objects are anchors too


async def ended_by(db: Db, project_id: int, fact: Memory) -> Memory | None:
    """The later fact that took this one's place, if one did."""
    if fact.kind != "fact" or fact.superseded_by or not fact.valid_to:
        return None
    rivals = await rivals_of(db, project_id, [fact])
    return next((other for other in rivals if other.at == fact.valid_to and other.id != fact.id), None)


async def corrections(write: "Write", changed: Sequence[Memory]) -> list[tuple[Memory, datetime | None]]:
    """The facts whose end has moved because of `changed`, each with its new end."""
    affected = await _affected(write, changed)
    known = await _names(write, affected)
    series: dict[tuple[object, ...], list[Memory]] = defaultdict(list)
    for fact in affected:
        series[known[fact.subject or ""], fact.predicate].append(fact)
    moved = []
    for facts in series.values():
        for fact, end in _ends(facts, known):
            is_fixed = fact.superseded_by or fact.retired == "archived"
            has_ended = end is not None and end <= write.now
            if not is_fixed and (fact.valid_to, bool(fact.retired)) != (end, has_ended):
                moved.append((fact, end))
    return moved


async def _affected(write: "Write", changed: Sequence[Memory]) -> list[Memory]:
    """A fact that had ended before the earliest of `changed` can neither move nor end any that does."""
    if not changed:
        return []
    known = await _names(write, changed)
    subjects = {name for fact in changed for name in known[fact.subject or ""]}
    objects = {name for fact in changed for name in known[fact.object or ""]}
    predicates, earliest = {fact.predicate for fact in changed}, min(fact.at for fact in changed)
    asked = (subjects, predicates, objects, earliest, READ_THROUGH)
    found = await read.by_query(write.db, SQL["affected"], write.project.id, *asked)
    return [fact for fact in found if spelling(fact.subject or "") in subjects]  # objects are anchors too


def _ends(facts: Sequence[Memory], known: names.Names) -> Iterator[tuple[Memory, datetime | None]]:
    """Of facts with one subject and predicate, each lasts until the next word on its object.

    A single value also ends at the next single value. What a model wrote ends only what a model wrote.
    """

    def order(fact: Memory) -> tuple[object, ...]:
        return fact.at, fact.origin != "model", known[fact.object or ""], fact.ended, fact.many, fact.id

    following: dict[tuple[object, bool], datetime] = {}
    for fact in sorted(facts, key=order, reverse=True):
        by_model = fact.origin == "model"
        topics = [known[fact.object or ""], *([] if fact.many or fact.ended else ["the single value"])]
        ends = (following.get((topic, model)) for topic in topics for model in {False, by_model})
        yield fact, min(filter(None, ends), default=None)
        following |= {(topic, by_model): fact.at for topic in topics}


async def _names(write: "Write", facts: Sequence[Memory]) -> names.Names:
    named = (name or "" for fact in facts for name in (fact.subject, fact.object))
    return await names.resolve(write.db, write.project.id, named)
