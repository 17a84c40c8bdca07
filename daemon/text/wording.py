"""The English words of a text that carry meaning. Pure."""

import re
from dataclasses import dataclass

from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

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


def content(text: str) -> list[Word]:
    found, before = [], ""
    for token in _TOKEN.findall(text[:READ_CHARS]):
        lower = token.lower()
        if not _EMPTY.fullmatch(lower):
            found.append(Word(token, stem(lower), before, _is_name(token, not before)))
        before = lower
    return found


def stem(word: str) -> str:
    stemmed: str = _STEMMER.stem_word(word)
    return stemmed


def stems(text: str) -> frozenset[str]:
    return frozenset(word.stem for word in content(text))


def _is_name(token: str, is_first: bool) -> bool:
    """Redis, S3 and package.json are names. The first word has a capital in any case."""
    if token[0].isdigit():
        return False
    return bool(re.search(r"[A-Z\d._]", token[1:] if is_first else token))
