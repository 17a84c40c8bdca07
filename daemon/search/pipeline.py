"""The one ranking pipeline: read the question, measure candidates, weigh them, fetch the hits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import confidence, hits, indexes, questions, ranking, revising, signals
from cortex_memory.daemon.search.columns import Floats, Mask
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text.words import shas, words
from cortex_memory.protocol.memories import Rival
from cortex_memory.protocol.search import SearchIn, SearchOut
from cortex_memory.protocol.teams import ProjectHit, ProjectHits

SQL = load_queries(__name__)
NOTABLE_BACKLOG = 200


@dataclass(frozen=True)
class Measured:
    """A search's candidates, before they are weighed."""

    index: Index
    found: signals.Candidates
    weights: ranking.Weights
    notices: list[str]
    visible: Mask
    now: datetime

    @property
    def ids(self) -> list[str]:
        return [self.index.ids[row] for row in self.found.rows.tolist()]


async def search(services: Services, project: Project, query: SearchIn) -> SearchOut:
    with services.searches:
        measured = await measure(services, project, query)
        found, notices = measured.found, measured.notices
        if query.fusion == "rrf":
            shares = ranking.reciprocal_ranks(found)
        else:
            shares = ranking.summed(found, measured.weights)
        ranked = await _best(services, project, query, measured, shares)
        rows = await hits.fetch(services.pool, project, ranked, query.as_of)
        ranked = [item for item in ranked if item.id in rows]
        with _or_notice(notices, "Not reranked."):
            ranked = await _rerank(services, query, ranked, rows)
        ranked = revising.revised(ranked, rows, partial(_shows, measured, query), measured.now)
        verdicts = confidence.judged(ranked, found)
        ranked = ranked[: query.limit]
        if added := [item for item in ranked if item.id not in rows]:
            rows = {**rows, **await hits.fetch(services.pool, project, added, query.as_of)}
            ranked = [item for item in ranked if item.id in rows]
        is_weak = all(verdict == "weak" for verdict in verdicts.values())
        return SearchOut(hits=hits.shown(ranked, rows, verdicts, query), weak=is_weak, notices=notices)


async def _best(
    services: Services, project: Project, query: SearchIn, measured: Measured, shares: dict[str, Floats]
) -> list[ranking.Ranked]:
    """The best candidates. One that was replaced gives its place to what holds now, or is left out."""
    limit = max(query.limit, ranking.RERANKED, confidence.COMPARED)
    replaced = {id for id in measured.ids if not _shows(measured, query, id)}
    ranked = ranking.best(measured.index, measured.found, shares, limit + len(replaced))
    wanted = [item.id for item in ranked if item.id in replaced]
    rows = await services.pool.fetch(SQL["successors"], project.id, wanted) if wanted else []
    successions = {row["id"]: row for row in rows if _shows(measured, query, row["successor"])}
    best: dict[str, ranking.Ranked] = {}
    for item in ranked:
        if item.id not in replaced:
            best.setdefault(item.id, item)
        elif row := successions.get(item.id):
            id, old = row["successor"], Rival(id=item.id, title=row["title"])
            successor = best.get(id) or replace(item, id=id, position=0)
            best[id] = replace(successor, replaces=(*successor.replaces, old))
        if len(best) == limit:
            break
    return list(best.values())


def _shows(measured: Measured, query: SearchIn, id: str) -> bool:
    """Whether the memory may be a hit of this search."""
    row = measured.index.row_of.get(id)
    if row is None or row >= len(measured.visible) or not measured.visible[row]:
        return False
    return query.history or bool(query.as_of) or bool(measured.index.live.values[row])


async def measure(services: Services, project: Project, query: SearchIn) -> Measured:
    paths = [
        *query.paths[: questions.MOST_PATHS],
        *questions.named_paths(query.query),
        questions.folder(query),
    ]
    asked = (" ".join(words(query.query)), list(filter(None, paths)), shas(query.query))
    [known] = await services.pool.fetch(SQL["prepare"], project.id, *asked)
    named = known["commits"]
    if not known["terms"] and (phrase := questions.as_phrase(query.query)):
        # "don't" is all stop words, and still names the titles that hold it.
        named = [row["id"] for row in await services.pool.fetch(SQL["titled"], project.id, phrase)]
    encoder, space, vector = services.encoder, None, None
    notices: list[str] = []
    with _or_notice(notices, "Keyword search only."):
        space = await encoder.space_now() if encoder else None
    index = await indexes.of(services).current(services.pool, project, space, known["vector_seq"])
    if encoder and space and query.query.strip() and len(index):
        with _or_notice(notices, "Keyword search only."):
            vector = await encoder.query(questions.gist(index, query.query), space)
    if vector is not None and (waiting := index.unembedded()) > NOTABLE_BACKLOG:
        notices.append(f"{waiting:,} passages are still being embedded; until then only keywords find them.")

    # Nothing below awaits, so the index stands still.
    now, floor = query.now or query.as_of or datetime.now(UTC), space.floor if space else 0
    renames, terms = known["renames"], known["terms"].split()
    question = questions.question(index, query, now, terms, vector, renames, named, floor)
    visible = questions.visible(index, query, renames)
    found = signals.measure(index, question, visible)
    weights = {**ranking.DEFAULT_WEIGHTS, **(known["weights"] or {})}
    return Measured(index, found, weights, notices, visible, now)


async def _rerank(
    services: Services, query: SearchIn, ranked: Sequence[ranking.Ranked], rows: hits.Rows
) -> list[ranking.Ranked]:
    if not services.reranker or not query.query.strip() or len(ranked) < 2:
        return list(ranked)
    passages = [rows[item.id]["text"] for item in ranked[: ranking.RERANKED]]
    return ranking.reranked(ranked, await services.reranker.score(query.query, passages))


@contextmanager
def _or_notice(notices: list[str], consequence: str) -> Iterator[None]:
    """Models are optional: a search goes on without one that is down, and says so."""
    try:
        yield
    except ModelDown as error:
        notices.append(f"{consequence} {error}")


async def search_projects(services: Services, among: Sequence[Project], query: SearchIn) -> ProjectHits:
    """Projects with nothing like an answer are left out, unless that is all of them."""
    results = {project.name: await search(services, project, query) for project in among}
    strong = {name: result for name, result in results.items() if not result.weak}
    # Scores are relative to their own project, so projects take turns: every first hit, then every second.
    ranked = sorted(
        ((rank, -hit.score, name), ProjectHit(project=name, **dict(hit)))
        for name, result in (strong or results).items()
        for rank, hit in enumerate(result.hits)
    )
    notices = sorted({notice for result in results.values() for notice in result.notices})
    return ProjectHits(hits=[hit for _, hit in ranked[: query.limit]], weak=not strong, notices=notices)
