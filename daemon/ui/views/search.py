"""Search, with the reasons for each hit in words."""

from datetime import datetime

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from cortex_memory.daemon.api.routes.search import search_memories
from cortex_memory.daemon.features import survey
from cortex_memory.daemon.features.conversations import read
from cortex_memory.daemon.ui.filters import read_filters
from cortex_memory.daemon.ui.pages import Visiting
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.search import Hit, SearchIn

router = APIRouter()
HITS = 25
REASONS_SHOWN = 3
# What a reader is told of the ranking's signals: a name, what it means, and the signals that add up to it.
REASONS = (
    ("named", "The query is its sha or id, or one of its files.", ["exact"]),
    (
        "keywords",
        "Its text, title or paths have your words. Rare ones count more.",
        ["keywords", "title", "anchors"],
    ),
    ("words together", "Your words stand close together, or in one passage.", ["nearness", "passage"]),
    (
        "meaning",
        "A model finds that it means much the same, in any words.",
        ["vectors", "rewording", "rerank"],
    ),
    ("first to say it", "It is among the first memories with your rarer words.", ["first_use"]),
    ("code", "It changed, or speaks of, a function or variable that you named.", ["identifiers"]),
    ("files", "It is about a file that you named.", ["paths", "history"]),
    ("cited", "Another good match cites, follows or reverts it.", ["links"]),
    ("date", "It lies in the period that you named.", ["dates"]),
    (
        "recent or large",
        "The commit is newer, or says or changes more, than the others.",
        ["age", "size", "length"],
    ),
    ("written down", "Someone chose to record it, which counts above imported history.", ["standing"]),
)


@router.get("/search")
async def search(visit: Visiting) -> HTMLResponse:
    reader, query = visit.reader, visit.asked.get("q", "").strip()
    filters = await read_filters(visit)
    if not query:
        return visit.page("search", "Search", filters=filters)
    if Citation.starts(query):
        citation = Citation.parse(query)
        session = await read.session(reader.db, reader.project.id, citation.session)
        return visit.page("search", "Search", filters=filters, citation=citation, session=session)

    ask = visit.request(
        SearchIn,
        query=query,
        kinds=visit.several("kind"),
        **{name: guess.value for name, guess in filters.guesses.items()},
        since=visit.moment("since", "00:00"),
        until=visit.moment("until", "23:59:59.999999"),
        now=datetime.now(visit.zone),
        limit=HITS,
        explain=True,
    )
    found = await search_memories(reader, ask)
    await survey.label(reader.db, reader.project.id, found.hits)
    reasons = {hit.id: _reasons(hit) for hit in found.hits}
    return visit.page("search", "Search", filters=filters, found=found, reasons=reasons, legend=REASONS)


def _reasons(hit: Hit) -> list[tuple[str, str, float]]:
    """The weightiest reasons, each with its meaning and its share of all that speaks for the hit."""
    shares = dict(hit.signals or {})
    if hit.origin in ("import", "hook"):
        shares.pop("standing", None)  # it only ranks above conversations: nobody chose to record it
    weighed = []
    for name, meaning, signals in REASONS:
        weight = sum(shares.get(signal, 0) for signal in signals)
        if weight > 0:
            weighed.append((weight, name, meaning))
    total = sum(weight for weight, _, _ in weighed)
    weighed.sort(reverse=True)
    return [(name, meaning, weight / total) for weight, name, meaning in weighed[:REASONS_SHOWN]]
