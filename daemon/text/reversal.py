"""Whether a note reverses an earlier one. Pure.

Nearness in meaning cannot tell: a note that builds on another is usually nearer to it than its reversal is.
So a pair is marked only on evidence in the wording, and each rule here errs towards silence.
"""

from collections.abc import Sequence
from itertools import pairwise

from cortex_memory.daemon.text.wording import Statement, Word

_SCOPE = ("for", "when", "during", "if")
_BEFORE_A_QUANTITY = (
    "is",
    "are",
    "to",
    "at",
    "of",
    "after",
    "for",
    "than",
    "within",
    "every",
    "under",
    "port",
)


def reverses(new: Statement, old: Statement, is_near: bool) -> bool:
    """`is_near` says that the two are close in meaning, whatever their words."""
    if _turns_down(new, old) or _turns_down(old, new):
        return is_near or len(new.mentioned & old.mentioned) >= 2 or not new.words
    if _differ_in_scope(new, old):
        return False
    return (
        _flips(new, old)
        or _swaps_one_thing(new, old, is_near)
        or _gives_another_value(new, old, is_near)
        or _changes_course(new, old, is_near)
        or (is_near and _leaves_behind(new, old))
    )


def stands_beside(new: Statement, old: Statement) -> bool:
    """Evidence that both hold: they cover different cases, or the newer builds on what the older chose."""
    if _differ_in_scope(new, old):
        return True
    if not new.words or new.is_turn or new.turned_down or _values(new) - old.stems:
        return False
    # A title's first word is capitalised anyway, so it may be a name.
    first = new.words[0]
    may_offer_a_name = not first.after and first.stem not in old.stems
    return bool(_names(old)) and (not may_offer_a_name or _names(old) <= new.asserted)


def _turns_down(one: Statement, other: Statement) -> bool:
    """`one` rejects what `other` chose: "pnpm instead of npm" after "use npm"."""
    chosen = frozenset() if other.is_negative else other.asserted - one.asserted
    for span in one.turned_down:
        is_central = one.is_turn or _share(other.stems, span | one.mentioned) >= 0.5 or len(span) > 1
        if _share(span, other.asserted) > 0.5 and span & chosen and (is_central or span & _names(other)):
            return True
    return False


def _changes_course(new: Statement, old: Statement, is_near: bool) -> bool:
    """ "Sessions now live in Postgres": a turn, on the same subject, that leaves the old choice behind."""
    subject = _subject(old, new)
    same_sort = bool(_values(new) - old.stems) == bool(_values(old) - new.stems)
    is_on_subject = _share(subject, new.mentioned) >= (0.25 if is_near else 0.6)
    return new.is_turn and is_on_subject and same_sort and _drops_names(new, old)


def _differ_in_scope(new: Statement, old: Statement) -> bool:
    """Access tokens and refresh tokens; Redis for sessions and Redis for queues."""
    scopes = [
        [word for word in statement.words if word.after in _SCOPE and not word.is_number]
        for statement in (new, old)
    ]
    if all(scopes) and not _stems(scopes[0]) & old.stems and not _stems(scopes[1]) & new.stems:
        return True
    if len(new.words) < 3 or len(old.words) < 3:
        return False
    (new_first, new_second, *_), (old_first, old_second, *_) = new.words, old.words
    both_qualify = all(
        second.after == first.text.lower() and not first.after
        for first, second in ((new_first, new_second), (old_first, old_second))
    )
    return both_qualify and new_first.stem != old_first.stem and new_second.stem == old_second.stem


def _flips(new: Statement, old: Statement) -> bool:
    """The same words, negated in one of them."""
    negative, positive = (new, old) if new.is_negative else (old, new)
    return (
        new.is_negative != old.is_negative
        and _share(negative.stems, positive.stems) > 0.6
        and _share(positive.stems, negative.stems) >= 0.4
    )


def _swaps_one_thing(new: Statement, old: Statement, is_near: bool) -> bool:
    """The same sentence but for one stretch: "deploy with Helm", "deploy with Kustomize"."""
    if new.is_negative or old.is_negative:
        return False
    if not new.stems & old.stems:  # "use npm", "use pnpm": only the names can show a common subject
        return len(new.words) == len(old.words) == 1 and is_near
    swapped = [_own_stretch(new, old), _own_stretch(old, new)]
    if not all(swapped):
        return False
    if all(any(word.is_name or word.is_number for word in own) for own in swapped):
        return len(new.stems & old.stems) * 2 >= max(map(len, swapped))
    # If what stays is the product and what changes is not, it is one tool put to two uses.
    return max(map(len, swapped)) <= min(2, len(new.stems & old.stems)) and _drops_names(new, old)


def _own_stretch(statement: Statement, other: Statement) -> list[Word]:
    """The words that `other` lacks, if they are one short phrase, and neither the subject nor a label."""
    places = [n for n, word in enumerate(statement.words) if word.stem not in other.stems]
    if not places or places[-1] - places[0] >= min(len(places), 3):
        return []
    first = statement.words[places[0]]
    is_subject = places[0] == 0 and first.after in ("", "the", "a", "an") and not first.is_name
    is_label = first.is_number and not _is_quantity(first)
    own = [statement.words[n] for n in places]
    is_one_phrase = all(b.after == a.text.lower() for a, b in pairwise(own))
    return own if is_one_phrase and not is_subject and not is_label else []


def _gives_another_value(new: Statement, old: Statement, is_near: bool) -> bool:
    """Mostly the same subject, and each has a name, or each a number, that the other lacks."""
    subjects = [_subject(new, old), _subject(old, new)]
    overlap = min(_share(subjects[0], old.mentioned), _share(subjects[1], new.mentioned))
    if measures := new.amounts.keys() & old.amounts.keys():
        differs = any(new.amounts[measure] != old.amounts[measure] for measure in measures)
        return differs and overlap >= (0.3 if is_near else 0.7)
    if overlap < (0.6 if is_near else 0.7) or not subjects[0] & subjects[1]:
        return False
    numbers = [_stems([word for word in statement.words if _is_quantity(word)]) for statement in (new, old)]
    if all(numbers):
        return not numbers[0] & numbers[1]
    return bool(_names(new) - old.mentioned and _names(old) and not _names(old) & new.asserted)


def _leaves_behind(new: Statement, old: Statement) -> bool:
    """It chooses something else, and names the old choice as it turns or looks back: "Jest was too slow"."""
    is_leaving = new.looks_back or (new.is_turn and bool(_names(new)))
    return is_leaving and bool(_names(old) & new.mentioned) and not _names(old) & new.asserted


def _subject(statement: Statement, other: Statement) -> frozenset[str]:
    """What it is about, as against what it chose. An acronym that both titles have, such as CI, is that."""
    acronyms = _stems([word for word in statement.words if word.text.isupper()])
    return statement.stems - (_values(statement) - (acronyms & other.stems))


def _drops_names(new: Statement, old: Statement) -> bool:
    """A note that builds on another tends to repeat what that one named."""
    return not _names(old) or not _names(old) <= new.asserted


def _is_quantity(word: Word) -> bool:
    """As against a label, such as the 12 of "Step 12"."""
    return word.is_number and (word.after in _BEFORE_A_QUANTITY or "." in word.text)


def _names(statement: Statement) -> frozenset[str]:
    return _stems([word for word in statement.words if word.is_name])


def _values(statement: Statement) -> frozenset[str]:
    return _stems([word for word in statement.words if word.is_name or word.is_number])


def _stems(words: Sequence[Word]) -> frozenset[str]:
    return frozenset(word.stem for word in words)


def _share(these: frozenset[str], among: frozenset[str]) -> float:
    return len(these & among) / max(len(these), 1)
