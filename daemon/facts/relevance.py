"""Which facts a question is after. Pure."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from cortex_memory.daemon.facts.spelling import spelling
from cortex_memory.daemon.recall import dates
from cortex_memory.protocol.facts import AskIn
from cortex_memory.protocol.memories import Memory

_PROPER = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+")
_PAST = re.compile(r"\b(before|previous(ly)?|earlier|former(ly)?|used? to|ever|originally)\b", re.IGNORECASE)


def is_about_another(question: str, fact: Memory, aliases: Sequence[str]) -> bool:
    """Where Alice lives is a close match for "Where does Carol live?", and no answer to it."""
    asked = spelling(question)
    if any(alias in asked for alias in aliases):
        return False
    named, said = _PROPER.findall(question), spelling(f"{fact.title} {fact.body}")
    return bool(named) and not any(spelling(name) in said for name in named)


def in_time(ask: AskIn, facts: Sequence[Memory]) -> list[Memory]:
    """Those that held at the time asked about, newest first. If none is, that time is now."""
    newest = sorted(facts, key=lambda fact: (fact.at, fact.id), reverse=True)
    if ask.as_of:
        return [fact for fact in newest if fact.at <= ask.as_of and _lasts_past(fact, ask.as_of)]
    if _PAST.search(ask.query):
        return newest
    if period := dates.period(ask.query, ask.now or datetime.now(UTC)):
        return [fact for fact in newest if fact.at < period[1] and _lasts_past(fact, period[0])]
    return [fact for fact in newest if not fact.retired]


def _lasts_past(fact: Memory, moment: datetime) -> bool:
    return not fact.valid_to or moment < fact.valid_to
