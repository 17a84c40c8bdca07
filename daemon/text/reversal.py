"""Whether a title says outright that an earlier note no longer holds. Pure.

Most reversals do not, and no word rule tells them from additions: "Support Linux", "Support macOS".
Those are left to the writer, who is shown the nearest decisions.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from cortex_memory.daemon.text.wording import READ_CHARS, content, stems

# What is turned down runs to the end of its phrase.
_PHRASE = r"((?:(?!\b(?:with|for|to|by|in|on|from|and|as|after|when|if|because)\b)(?:[^,;:.()—]|\.\w))+)"
_TURNED_DOWN = re.compile(
    rf"""(?ix)
    (?:\b(?:instead\ of|rather\ than|in\ place\ of|no\ longer(?:\ \w+\ (?:for|on))?|away\ from)
      |,\ not
      |\b(?:mov|migrat|switch|convert|chang)(?:e|es|ed|ing)?(?:\ \S+){{0,3}}?\ (?:from|off)
      |(?:^|(?<=[;:]\ ))(?:we\ )?(?:replac|drop|stop|remov|retir|abandon)(?:e|ed|ped|ing|ping)?
    )\ {_PHRASE}
    |^((?:\S+\ ){{1,4}}?)(?:is|are|was|were|has\ been|have\ been)\ (?:now\ )?
      (?:dropped|removed|retired|replaced|abandoned|no\ longer\ (?:used|supported))\b
    """
)
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|cannot|\w+n['’]t|disabled?|disallow\w*|forbid\w*|avoid)\b")
# "30 seconds", "2 GB", "3 retries" and "the limit is 20" give amounts. "Python 3.11" and "Step 12" do not.
_NUMBER = r"\d[\d.,]*|one|two|three|four|five|six|seven|eight|nine|ten|twelve"
_UNIT = r"%|percent|ms|sec|second|min|minute|h|hour|day|week|month|year|[kmgt]i?b|[a-z]*s"
_AMOUNT = re.compile(
    rf"(?i)\b(?:(?:{_NUMBER})[ -]?(?<=[\d -])(?:{_UNIT})(?!\w)|(?:(?<=\bis )|(?<=\bto ))\d+$)"
)
_CHANGING = stems("raise lower increase reduce change cut extend shorten")
_SCOPE = re.compile(r"(?i)\b(?:for|in|when|during) (.+)")


@dataclass(frozen=True)
class Statement:
    """What a title says, as stems."""

    asserted: frozenset[str]
    turned_down: tuple[frozenset[str], ...]
    is_negative: bool
    chosen: frozenset[str]
    """The names that it asserts, such as Redis, and the first words of a decision's `choice`."""
    scope: frozenset[str]
    """The "sessions" of "Use Redis for sessions"."""
    amounts: tuple[str, ...]
    measured: frozenset[str]
    """What its amounts are of."""
    is_change: bool
    """It says "raise", "lower" or the like."""


@lru_cache(maxsize=8192)  # each new note is compared with the same few thousand
def read_statement(title: str, choice: str = "") -> Statement:
    title = " ".join(title[:READ_CHARS].split())
    turned_down = [stems(found[1] or found[2]) for found in _TURNED_DOWN.finditer(title)]
    kept = _TURNED_DOWN.sub(";", title)
    scope = _SCOPE.search(kept)
    return Statement(
        asserted=stems(kept),
        turned_down=tuple(filter(None, turned_down)),
        is_negative=bool(_NEGATION.search(kept)),
        chosen=_names(kept) | _names(_TURNED_DOWN.sub(";", choice[:READ_CHARS]).partition(". ")[0]),
        scope=stems(scope[1]) if scope else frozenset(),
        amounts=tuple(map(_spelt_alike, _AMOUNT.findall(kept))),
        measured=stems(_AMOUNT.sub(" ", kept)) - _CHANGING,
        is_change=not _CHANGING.isdisjoint(stems(kept)),
    )


def _spelt_alike(amount: str) -> str:
    """The number and its unit's first letter, so that "30 seconds" is "30s"."""
    return re.sub(r"(?<=\d[a-z]).*", "", re.sub(r"[ ,-]", "", amount.lower()))


def _names(text: str) -> frozenset[str]:
    """What follows "use" or "with" is a name even in lower case, as npm is."""
    words = content(text)
    if sum(word.is_name for word in words) > max(2, len(words) / 2):  # A Title In This Case names nothing
        return frozenset()
    return frozenset(word.stem for word in words if word.is_name or word.after in ("use", "with"))


def reverses(new: Statement, old: Statement) -> bool:
    return _turns_down(new, old) or _negates(new, old) or _changes_amount(new, old)


def _turns_down(new: Statement, old: Statement) -> bool:
    """ "Use pnpm instead of npm", after "Use npm"."""
    if old.is_negative:
        return False
    # "SQS instead of Redis for jobs" leaves "Redis for sessions" alone.
    if new.scope and old.scope and new.scope.isdisjoint(old.asserted):
        return False
    for phrase in new.turned_down:
        if phrase <= new.asserted or not phrase <= old.asserted | old.chosen:
            continue
        # It must be the older's main point, and not a word that the older happens to hold.
        if phrase & old.chosen and len(old.chosen - phrase - new.asserted) <= 1:
            return True
        if 2 * len(old.asserted & (phrase | new.asserted)) > len(old.asserted):
            return True
    return False


def _negates(new: Statement, old: Statement) -> bool:
    """ "Never commit generated files", after "Commit generated files"."""
    return new.is_negative != old.is_negative and bool(new.asserted) and new.asserted == old.asserted


def _changes_amount(new: Statement, old: Statement) -> bool:
    """ "Raise the timeout to 60 seconds", after "The timeout is 30 seconds"."""
    if not new.amounts or not old.amounts or new.amounts == old.amounts:
        return False
    if not new.measured or new.is_negative != old.is_negative:
        return False
    # "Lower the timeout to 10 seconds" need not repeat that it is the request's.
    return new.measured == old.measured or (new.is_change and new.measured < old.measured)
