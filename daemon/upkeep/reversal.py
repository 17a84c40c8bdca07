"""Whether a note reverses an earlier one. Pure.

Nearness in meaning cannot tell: a note that builds on another is usually nearer to it than its reversal is.
So a pair is marked only on evidence in the wording, and each rule here errs towards silence.
"""

from collections.abc import Sequence

from cortex_memory.daemon.upkeep.wording import Claim, Word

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


def reverses(new: Claim, old: Claim, is_near: bool) -> bool:
    """`is_near` says that the two are close in meaning, whatever their words."""
    on_topic = is_near or len(new.mentioned & old.mentioned) >= 2
    if _turns_down(new, old) or _turns_down(old, new):
        return on_topic or not new.words
    if _differ_in_scope(new, old):
        return False
    return (
        _flips(new, old)
        or _swaps_one_thing(new, old, is_near)
        or _gives_another_value(new, old, is_near)
        or (
            new.is_turn
            and _share(old.stems, new.mentioned) >= (0.2 if is_near else 0.5)
            and _drops_names(new, old)
        )
    )


def _turns_down(one: Claim, other: Claim) -> bool:
    """`one` rejects what `other` chose: "pnpm instead of npm" after "use npm"."""
    chosen = frozenset() if other.is_negative else other.asserted - one.asserted
    return any(_share(span, other.asserted) > 0.5 and span & chosen for span in one.turned_down)


def _differ_in_scope(new: Claim, old: Claim) -> bool:
    """Access tokens and refresh tokens; Redis for sessions and Redis for queues."""
    scopes = [
        [word for word in claim.words if word.after in _SCOPE and not word.is_number] for claim in (new, old)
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


def _flips(new: Claim, old: Claim) -> bool:
    """The same words, negated in one of them."""
    negative, positive = (new, old) if new.is_negative else (old, new)
    return (
        new.is_negative != old.is_negative
        and _share(negative.stems, positive.stems) > 0.6
        and _share(positive.stems, negative.stems) >= 0.4
    )


def _swaps_one_thing(new: Claim, old: Claim, is_near: bool) -> bool:
    """The same sentence but for one stretch: "deploy with Helm", "deploy with Kustomize"."""
    if new.is_negative or old.is_negative:
        return False
    if not new.stems & old.stems:  # "use npm", "use pnpm": only the names can show a common subject
        return len(new.words) == len(old.words) == 1 and is_near
    for claim, other in ((new, old), (old, new)):
        own = [n for n, word in enumerate(claim.words) if word.stem not in other.stems]
        if not own or own[-1] - own[0] >= min(len(own), 3):
            return False
        first = claim.words[own[0]]
        is_subject = own[0] == 0 and first.after in ("", "the", "a", "an") and not first.is_name
        if is_subject or (first.is_number and not _is_quantity(first)):
            return False
    # If what stays is the product and what changes is not, it is one tool put to two uses.
    return _drops_names(new, old) or bool(_values(new) - old.stems and _values(old) - new.stems)


def _gives_another_value(new: Claim, old: Claim, is_near: bool) -> bool:
    """Mostly the same subject, and each has a name, or each a number, that the other lacks."""
    subjects = [claim.stems - _values(claim) for claim in (new, old)]
    overlap = min(_share(subjects[0], old.mentioned), _share(subjects[1], new.mentioned))
    if overlap < (0.4 if is_near else 0.6):
        return False
    numbers = [_stems([word for word in claim.words if _is_quantity(word)]) for claim in (new, old)]
    if all(numbers):
        return not numbers[0] & numbers[1]
    return bool(_names(new) - old.mentioned and _names(old)) and _drops_names(new, old)


def _drops_names(new: Claim, old: Claim) -> bool:
    """A note that builds on another tends to repeat what that one named."""
    return not _names(old) or not _names(old) <= new.asserted


def _is_quantity(word: Word) -> bool:
    """As against a label, such as the 12 of "Step 12"."""
    return word.is_number and (word.after in _BEFORE_A_QUANTITY or "." in word.text)


def _names(claim: Claim) -> frozenset[str]:
    return _stems([word for word in claim.words if word.is_name])


def _values(claim: Claim) -> frozenset[str]:
    return _stems([word for word in claim.words if word.is_name or word.is_number])


def _stems(words: Sequence[Word]) -> frozenset[str]:
    return frozenset(word.stem for word in words)


def _share(these: frozenset[str], among: frozenset[str]) -> float:
    return len(these & among) / max(len(these), 1)
