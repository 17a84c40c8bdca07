"""Finds what recurs: notes that repeat each other, and fixes of the same sort. Pure."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cortex_memory.daemon.text.reversal import read_statement
from cortex_memory.daemon.text.wording import content, stems
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.drafts import KnowledgeIn
from cortex_memory.protocol.memories import Memory

FEWEST_FIXES = 3
SAME_WORDS = 0.8

_FIX = re.compile(
    r"(?i)\b(?:(?:hot|bug)?fix(?:e[sd]|ing)?|bugs?|repair\w*|correct(?:s|ed)?|resolve[sd]?|avoid|prevent\w*|guard"
    r"|missing|crash\w*|leak\w*|regression|work ?around|broke\w*)\b"
)
_SAYS_NOTHING = stems(
    "fix hotfix bugfix bug repair correct resolve avoid prevent add make more some after before"
)


@dataclass(frozen=True)
class Recurrence:
    key: str
    phrase: str
    fixes: list[Memory]


def repeats(notes: Sequence[Memory]) -> list[list[Memory]]:
    """Groups of notes with the same words in their titles and nearly the same below, oldest first."""
    groups: dict[object, list[list[Memory]]] = defaultdict(list)
    for note in sorted(notes, key=lambda note: (note.at, note.id)):
        said = read_statement(note.title)
        alike = groups[said.asserted, said.is_negative, frozenset(said.turned_down)]
        if group := next((group for group in alike[-10:] if _agree(group[0], note)), None):
            group.append(note)
        elif said.asserted:
            alike.append([note])
    return [group for alike in groups.values() for group in alike if len(group) > 1]


def _agree(one: Memory, other: Memory) -> bool:
    a, b = stems(one.text), stems(other.text)
    return len(a & b) >= SAME_WORDS * min(len(a), len(b))


def recurring_fixes(changes: Sequence[Memory], cited: Collection[str]) -> Iterator[Recurrence]:
    """Fixes that share a phrase, commonest first. Each fix counts towards one pattern only."""
    by_phrase: dict[str, dict[str, Memory]] = defaultdict(dict)
    spelling: dict[str, str] = {}
    for change in changes:
        if _FIX.search(change.title):
            for key, phrase in (*_phrases(change.title), *_phrases(change.body)):
                by_phrase[key][change.id] = change
                spelling.setdefault(key, phrase)
    taken = set(cited)
    for key, sharing in sorted(by_phrase.items(), key=lambda entry: -len(entry[1])):
        fixes = [fix for id, fix in sharing.items() if id not in taken]
        if len(fixes) >= max(FEWEST_FIXES, len(sharing) / 2):
            taken.update(sharing)
            yield Recurrence(key, spelling[key], fixes)


def _phrases(text: str) -> Iterator[tuple[str, str]]:
    """Two words side by side in a clause: their stems, and as they were written."""
    for clause in re.split(r"[:;,()\n]|\. ", text[:400]):
        for one, other in pairwise(content(clause)):
            is_telling = not any(word.is_number or word.stem in _SAYS_NOTHING for word in (one, other))
            if is_telling and other.after == one.text.lower():
                yield f"{one.stem}-{other.stem}", f"{one.text} {other.text}"


_RULE = re.compile(
    r"(?:please |we |you should |you must )?(?:always|never(?! mind)|from now on|remember that)\b", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_SPEAKER = re.compile(r"^(user|assistant): ", re.MULTILINE)


def stated_rules(episode: Memory, agent: str) -> Iterator[KnowledgeIn]:
    """A note for each sentence of the user's that starts as a rule does. Its words give its key."""
    if not Citation.starts(episode.key):
        return
    # A short first prompt stands in the title alone.
    opening = "" if episode.body.startswith("user: ") else f"user: {episode.title}\n"
    _, *turns = _SPEAKER.split(opening + episode.body)
    for speaker, text in zip(turns[::2], turns[1::2], strict=True):
        for sentence in map(str.strip, _SENTENCE_END.split(text) if speaker == "user" else ()):
            if _RULE.match(sentence) and 4 <= len(sentence.split()) <= 40 and not sentence.endswith("?"):
                digest = hashlib.sha256(sentence.lower().rstrip(".!").encode()).hexdigest()[:10]
                body = f"The user said so in {episode.key}."
                yield KnowledgeIn(
                    key=f"rule:{digest}", title=sentence, body=body, category="lesson", agent=agent
                )
