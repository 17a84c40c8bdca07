"""Reads a note's English for what it asserts and what it turns down. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

from cortex_memory.protocol.memories import Memory

READ_CHARS = 400

_STEMMER = SnowballStemmer("english")
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W_]+(?:[._]\w+)*[+#]*")
# Function words, and the verbs that any choice may be put in: "keep X in Y" says what "X lives in Y" says.
_EMPTY = re.compile(
    r"""an?|the|this|that|these|those|its?|we|our|us|you|your|they|their|s|t|is|are|was|were|be|been|being|has
    |have|had|do|does|don|doesn|will|shall|should|must|may|can|cannot|to|of|in|into|on|at|by|for|from|with|as
    |via|through|over|and|or|but|if|when|so|than|then|all|any|every|each|everything|only|also|always|again|now
    |no|not|never|up|out|off|back|instead|longer|us(?:e|es|ed|ing)|runs?|keeps?|kept|stor(?:e|es|ed)|lives?
    |go|goes|gets?|hosts?|hosted|writ(?:e|ten)|adopt(?:ed)?|choose|chose|pick|prefer|decided?|switch(?:ed|es)?
    |mov(?:e|es|ed)|migrated?|standardi[sz]e|serve[sd]?|comes?|put|set|(?:dis|en)abled?|(?:dis)?allow(?:ed|s)?""",
    re.VERBOSE,
)
_NEGATION = re.compile(
    r"(?i)\b(?:no|not|never|cannot|\w+n['’]t|disabled?|disallow\w*|forbid\w*|ban(?:ned)?|"
    r"prohibit\w*|avoid|off)\b"
)
_TURN = re.compile(
    r"""(?ix)\b(?:(?:switch|mov|migrat|chang|revert|rais|lower|increas|reduc)(?:e|es|ed|ing)?
    (?:\ \S+){0,4}?\ to
    |adopt(?:ed|ing)?|now|instead|rather\ than|going\ forward
    |any\ ?more|after\ all|back\ to|revers\w+|supersed\w+)\b"""
)
_CHOOSES = re.compile(r"(?i)(?:we )?(?:use|adopt|(?:switch|mov|migrat)\w* to) (?!(?:an?|the) )")
_LOOKS_BACK = re.compile(r"(?i)\b(?:was|were|too|kept|old|previous\w*|earlier|used to|outgr\w+|turned out)\b")
_QUANTITIES = {
    "time": r"ms|(?:milli)?sec(?:ond)?s?|s|min(?:ute)?s?|h|hours?|days?|weeks?|months?|years?",
    "size": r"[kmgt]i?b|bytes",
    "share": r"%|percent",
}
_NUMBER = r"\d[\d.,]*|one|two|three|four|five|six|seven|eight|nine|ten|twelve"
_CLAUSE = (
    r"((?:(?!\b(?:with|for|to|by|in|on|from|and|as|after|when|if|because|since)\b)(?:[^,;:.()\n]|\.\w))+)"
)
_TURNED_DOWN = re.compile(
    rf"""(?ix)\b(?:instead\ of|rather\ than|in\ place\ of|no\ longer(?:\ \w+\ (?:for|on|to|in))?
        |no\ more|,\ not|abandon\w*|ditch\w*
        |replac(?:e|es|ed|ing)(?!\ (?:by|with))|drop(?:s|ped|ping)?|stop(?:ped)?|remov(?:e|ed|ing)
        |retir(?:e|ed|ing)|deprecat(?:e|ing)|revert(?:ed)?(?!\ to)|give\ up(?:\ on)?|phas\w+\ out|away\ from
        |(?:mov|migrat|switch)\w*(?:\ \S+){{0,3}}?\ (?:from|off)|from(?=(?:\ \S+){{1,3}}\ to\b))\ {_CLAUSE}
    |(?:^|(?<=[,;:.]\ ))((?:\S+\ ){{1,4}}?)(?:is|are|was|were|has\ been|have\ been)\ (?:being\ |now\ )?
        (?:dropped|removed|deprecated|retired|replaced|abandoned|gone
        |no\ longer\ (?:used|needed|required|supported))\b
    """,
    re.MULTILINE,
)


@dataclass(frozen=True)
class Word:
    text: str
    stem: str
    after: str
    """The word before it, in lower case."""
    is_name: bool

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit()


@dataclass(frozen=True)
class Statement:
    words: list[Word]
    """Those of the title that carry meaning, without what it turns down."""
    asserted: frozenset[str]
    mentioned: frozenset[str]
    turned_down: list[frozenset[str]]
    is_negative: bool
    is_turn: bool
    """It announces a change of course."""
    looks_back: bool
    """It speaks of how things were."""
    amounts: dict[str, str]
    """By what they measure: time, size or share."""

    @property
    def stems(self) -> frozenset[str]:
        return frozenset(word.stem for word in self.words)


def content(text: str) -> list[Word]:
    """The words that carry meaning."""
    tokens = _TOKEN.findall(text[:READ_CHARS])
    return [
        Word(token, _STEMMER.stem_word(token.lower()), before.lower(), _is_name(token, before))
        for before, token in zip(["", *tokens], tokens, strict=False)
        if not _EMPTY.fullmatch(token.lower())
    ]


def stems(text: str) -> frozenset[str]:
    return frozenset(word.stem for word in content(text))


def _is_name(token: str, before: str) -> bool:
    return not token[0].isdigit() and bool(re.search(r"[A-Z\d._]", token if before else token[1:]))


def _with_choice_named(title: str) -> list[Word]:
    """What follows "Use" or "Switch to" is the choice, even in lower case, as npm is."""
    words = content(title)
    if words and _CHOOSES.match(title) and not words[0].is_number:
        words[0] = replace(words[0], is_name=True)
    return words


def statement(memory: Memory) -> Statement:
    return read_statement(memory.title, memory.choice or "", memory.text, memory.alternatives or ())


def read_statement(
    title: str, choice: str = "", text: str = "", alternatives: Sequence[str] = ()
) -> Statement:
    title, choice = title[:READ_CHARS], choice[:READ_CHARS]
    said = "\n".join([title, choice, text[:READ_CHARS]])
    spans = [found[1] or found[2] for found in _TURNED_DOWN.finditer(said)]
    spans += [re.split(r"[:,;(]| - | because ", other)[0] for other in alternatives[:10]]
    kept = _TURNED_DOWN.sub(";", title)
    return Statement(
        words=_with_choice_named(kept),
        asserted=stems(kept) | stems(_TURNED_DOWN.sub(";", choice).partition(". ")[0]),
        mentioned=stems(title) | stems(text),
        turned_down=[span for span in map(stems, spans) if span],
        is_negative=bool(_NEGATION.search(kept)),
        is_turn=bool(_TURN.search(title)),
        looks_back=bool(_LOOKS_BACK.search(said)),
        amounts={
            measure: found[0].lower()
            for measure, units in _QUANTITIES.items()
            if (found := re.search(rf"(?i)\b(?:{_NUMBER})[ -]?(?<=[\d -])(?:{units})(?!\w)", kept))
        },
    )
