"""The one ranking pipeline: read the question, measure candidates, weigh them, fetch the hits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.recall import questions, ranking, signals
from cortex_memory.daemon.recall.hits import hits
from cortex_memory.daemon.recall.index import Index
from cortex_memory.daemon.recall.words import shas, words
from cortex_memory.daemon.services import Services
from cortex_memory.protocol.recall import SearchIn, SearchOut

SQL = load_queries(__name__)


@dataclass(frozen=True)
class Measured:
    """A search's candidates, before any weights."""

    index: Index
    found: signals.Candidates
    weights: ranking.Weights
    floor: float
    notices: Sequence[str]


async def search(services: Services, project: Project, query: SearchIn) -> SearchOut:
    with services.searches:
        measured = await measure(services, project, query)
        found = measured.found
        shares = (
            ranking.reciprocal_ranks(found)
            if query.fusion == "rrf"
            else ranking.summed(found, measured.weights)
        )
        ranked = ranking.best(measured.index, found, shares, query.limit)
        return SearchOut(
            hits=await hits(services.pool, project, ranked, query),
            weak=ranking.is_weak(found, measured.floor),
            notices=list(measured.notices),
        )


async def measure(services: Services, project: Project, query: SearchIn) -> Measured:
    paths = [
        *query.paths[: questions.MOST_PATHS],
        *questions.named_paths(query.query),
        questions.folder(query),
    ]
    [known] = await services.pool.fetch(
        SQL["prepare"], project.id, " ".join(words(query.query)), list(filter(None, paths)), shas(query.query)
    )
    space, vector, notices = None, None, []
    try:
        space = await services.encoder.space_now() if services.encoder else None
    except ModelDown as error:
        notices.append(f"Keyword search only. {error}")
    index = await services.indexes.current(
        services.pool, project, space.id if space else None, known["vector_seq"]
    )
    if services.encoder and space and query.query.strip():
        try:
            vector = await services.encoder.query(questions.gist(index, query.query), space)
        except ModelDown as error:
            notices.append(f"Keyword search only. {error}")

    now = query.now or query.as_of or datetime.now(UTC)
    question = questions.question(
        index, query, now, known["terms"].split(), vector, known["renames"], known["commits"]
    )
    found = signals.measure(index, question, questions.visible(index, query, known["renames"]))
    weights = {**ranking.DEFAULT_WEIGHTS, **(known["weights"] or {})}
    return Measured(index, found, weights, space.floor if space else 0, notices)
