"""Which facts a question is after. Pure."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from textwrap import wrap

from cortex_memory.daemon.facts.spelling import spelling
from cortex_memory.daemon.recall import dates
from cortex_memory.daemon.upkeep.wording import READ_CHARS, content, stems
from cortex_memory.protocol.facts import AskIn
from cortex_memory.protocol.memories import Memory

_PROPER = re.compile(r"(?<=[a-z,] )[A-Z][\w-]+|^(?!Wh|How)[A-Z][\w-]+(?=['’]s\b)")
_ASKING = re.compile(
    r"(?i)\b(?:wh(?:at|ere|en|ich|o|om|ose|y)|how(?: many| much| often| long)?|did|could|would|there|i|me|my"
    r"|tell|know|about|please|current(?:ly)?|today|\d{4})\b"
)
_PAST = re.compile(r"\b(before|previous(ly)?|earlier|former(ly)?|used? to|ever|originally)\b", re.IGNORECASE)


def is_about_another(question: str, fact: Memory, aliases: Sequence[str]) -> bool:
    """Where Alice lives is a close match for "Where does Carol live?", and no answer to it."""
    asked = spelling(question)
    if any(alias in asked for alias in aliases):
        return False
    named, said = _PROPER.findall(question), spelling(f"{fact.title} {fact.body}")
    return bool(named) and not any(spelling(name) in said for name in named)


def unmentioned(question: str, quotes: Sequence[str]) -> list[str]:
    """The question's words that no quote has. Where Bob lives is a close match for his phone number."""
    said = set().union(*(stems(line) for quote in quotes for line in wrap(quote, READ_CHARS)))
    asked = content(_ASKING.sub(" ", _PAST.sub(" ", question)))
    return list(dict.fromkeys(word.text for word in asked if word.stem not in said))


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
