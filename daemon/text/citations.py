"""How a commit message refers to earlier commits: by sha, or by the number of a pull request."""

import re

from cortex_memory.daemon.text.words import shas

MOST_CITATIONS = 20

_NUMBER = re.compile(r"(?<!\w)#\d{1,9}\b")
_OWN_NUMBER = re.compile(r"\((#\d{1,9})\)\s*$")
_MARK = re.compile(rf"\b[0-9a-f]{{7,64}}\b|{_NUMBER.pattern}", re.IGNORECASE)
_MERGE = re.compile(
    r"(?i)merged? (?:pull request|PR \d|in \S+ \(pull|(?:remote(?:-tracking)? )?branch|tag '|\S+ into \S+$)"
)
_WORDS_OF_A_BARE_CITATION = 4


def own_number(title: str) -> list[str]:
    """A squashed pull request ends its title with its number."""
    return _OWN_NUMBER.findall(title[-40:])


def without_number(title: str) -> str:
    return _OWN_NUMBER.sub("", title).strip()


def is_merge(title: str) -> bool:
    """Whether git or a forge wrote this title for a merge."""
    return bool(_MERGE.match(title))


def citations(title: str, text: str) -> list[str]:
    whole = f"{title}\n{text}"
    numbers = [number for number in dict.fromkeys(_NUMBER.findall(whole)) if number not in own_number(title)]
    return [*shas(whole), *numbers][:MOST_CITATIONS]


def uncited(title: str, text: str) -> str:
    """The message as if it cited nothing: a fair question, whose answer is what it does cite."""
    kept = []
    for number, line in enumerate([title, *text.splitlines()]):
        rest = [word for word in line.split() if not _MARK.search(word[:200])]
        is_bare = len(rest) < len(line.split()) and len(rest) <= _WORDS_OF_A_BARE_CITATION
        if number == 0 or not is_bare:
            kept += rest
    return " ".join(kept)
