"""Which names are surely the same, and which only may be. Pure."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from cortex_memory.protocol import limits

_SEPARATORS = re.compile(r"(?<=\d)([\s_.-]+)(?=\d)|(?<=.)[\s_.-]+")
_AFFIXES = re.compile(r"^the|(?:,?inc|,?ltd|llc|gmbh|corp|js|ql|db|lang)$")
_TYPO_LENGTHS = range(6, 40)  # shorter names differ by one letter by chance
_CROWD = 5  # so many names that are all alike are a series, such as worker-a to worker-z


def spelling(name: str) -> str:
    """`PyTorch` and `py-torch` are spelt alike. `v1.10` and `v11.0` are not, nor are `-5` and `5`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return limits.clip(_SEPARATORS.sub(lambda gap: "." if gap[1] else "", folded), limits.NAME_BYTES)


def lookalikes(spellings: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ by a typo, an accent or an affix such as Inc, and by no number."""
    alike: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for name in spellings:
        numbers = re.findall(r"\d+", name)
        for form in _loose_forms(name):
            alike[form, *numbers].add(name)
    groups = (sorted(names) for names in alike.values() if len(names) < _CROWD)
    return sorted({pair for names in groups for pair in combinations(names, 2)})


def _loose_forms(name: str) -> Iterator[str]:
    plain = "".join(c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
    yield plain
    if len(bare := _AFFIXES.sub("", plain)) > 2:
        yield bare
    if len(plain) in _TYPO_LENGTHS:
        yield from (plain[:n] + plain[n + 1 :] for n in range(len(plain)))
