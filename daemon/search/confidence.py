"""How far each hit can be trusted to answer the question. Pure.

Something always ranks first, so a score cannot say. Two things do: a hit's evidence, which owes nothing
to the other hits, and its lead over them.
"""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from cortex_memory.daemon.search.keywords import Floats
from cortex_memory.daemon.search.ranking import Ranked
from cortex_memory.daemon.search.signals import Measures
from cortex_memory.protocol.search import Confidence

BAR = 0.28
BAR_PER_TENFOLD = 0.075
"""The bar rises with the project's size, as the best chance match does."""
MISSING_TERM = 0.8
ESTABLISHED = 2000
"""With this many memories, a subject that was recorded was mostly recorded in the question's words too."""
SHORT_QUERY = 6

COMPARED = 10
SURE_LEAD = 2.2
RUNNER_UP = 0.3
CROWDED = 200
"""Among this many commits, any two words meet by chance: "fix the lint errors", "update the readme"."""
CLOSE_IN_MEANING = 0.4


def evidence(found: Measures) -> Floats:
    """How much each candidate looks like an answer."""
    # No memory holds all of a long query, and with no vector its words are all there is to go by.
    within_reach = np.minimum(1, found.coverage * max(1, found.terms / SHORT_QUERY) ** 0.6)
    by_words = 1.3 * np.maximum(within_reach, found.signals["keywords"])
    by_both = found.signals["vectors"] + found.coverage / 2
    likeness = np.where(found.embedded, by_both, by_words) + found.signals["paths"] / 4
    # "Why does the FTP code keep its state in SQLite?" is like a commit on FTP's state, but for one word.
    maturity = min(1, math.log(max(found.among, 1), ESTABLISHED)) ** 2
    return np.where(found.exact, 1, likeness - MISSING_TERM * maturity * found.missing)


def judged(ranked: Sequence[Ranked], found: Measures) -> dict[str, Confidence]:
    """By id. `ranked` is in its final order, and not yet cut to the search's limit."""
    strengths = evidence(found)
    bar = BAR + BAR_PER_TENFOLD * math.log10(max(found.among, 1))
    # Where there are few hits, the memories that the search did not find score nothing.
    scores = [item.score for item in ranked[:COMPARED]] + [0.0] * (COMPARED - len(ranked))
    verdicts: dict[str, Confidence] = {}
    for place, item in enumerate(ranked):
        n = item.candidate
        if n is None or strengths[n] < bar:
            verdicts[item.id] = "weak"
            continue
        others = scores[:place] + scores[place + 1 :]
        lead = item.score - fmean(others) + RUNNER_UP * (item.score - max(others))
        verdicts[item.id] = "sure" if lead >= SURE_LEAD and _is_specific(found, n) else "fair"
    return verdicts


def _is_specific(found: Measures, n: int) -> bool:
    """Whether more ties the candidate to the query than a word or two that any prompt might hold."""
    if found.exact[n]:
        return found.terms > 0  # a sha is a term; "do it" is none, though some title holds it
    if found.is_commit[n] and found.among >= CROWDED:
        return bool(found.held[n] >= 3)
    return bool(found.held[n] >= 2 or (found.terms >= 3 and found.signals["vectors"][n] >= CLOSE_IN_MEANING))
