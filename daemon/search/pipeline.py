"""The one ranking pipeline: read the question, gather candidates, measure and weigh them, fetch the hits."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from asyncpg import Record

from cortex_memory.daemon.models.encoder import Space
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import (
    candidates,
    confidence,
    hits,
    indexing,
    nearest,
    questions,
    ranking,
    revising,
    signals,
)
from cortex_memory.daemon.store import index_rows
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text import dates
from cortex_memory.daemon.text.words import shas, words
from cortex_memory.protocol.identifiers import identifiers
from cortex_memory.protocol.memories import Rival
from cortex_memory.protocol.search import SearchIn, SearchOut
from cortex_memory.protocol.teams import ProjectHit, ProjectHits

SQL = load_queries(__name__)
NOTABLE_BACKLOG = 200
NO_VECTORS = "Keyword search only."
STILL_EMBEDDING = "Many passages are still being embedded; until then only keywords find them."
STILL_FILLING = (
    "The search index is being upgraded, so hits may be missing. `cortex status` shows how far it is."
)


@dataclass(frozen=True)
class Measured:
    """A search's candidates, before they are weighed."""

    found: signals.Measures | None
    weights: ranking.Weights
    notices: list[str]
    view: candidates.View
    now: datetime


async def search(services: Services, project: Project, query: SearchIn) -> SearchOut:
    with services.searches:
        db, measured = services.pool, await measure(services, project, query)
        found, notices = measured.found, measured.notices
        if not found:
            return SearchOut(hits=[], weak=True, notices=notices)
        if query.fusion == "rrf":
            shares = ranking.reciprocal_ranks(found)
        else:
            shares = ranking.summed(found, measured.weights)
        ranked = await _best(db, measured.view, query, found, shares)
        rows = await hits.fetch(db, project, ranked, query.as_of)
        ranked = [item for item in ranked if item.id in rows]
        with _or_notice(notices, "Not reranked."):
            ranked = await _rerank(services, query, ranked, rows)
        shown = await candidates.shown(db, measured.view, revising.related(rows), _shows_history(query))
        ranked = revising.revised(ranked, rows, shown, measured.now)
        verdicts = confidence.judged(ranked, found)
        ranked = ranked[: query.limit]
        if added := [item for item in ranked if item.id not in rows]:
            rows = {**rows, **await hits.fetch(db, project, added, query.as_of)}
            ranked = [item for item in ranked if item.id in rows]
        is_weak = all(verdict == "weak" for verdict in verdicts.values())
        return SearchOut(hits=hits.shown(ranked, rows, verdicts, query), weak=is_weak, notices=notices)


async def measure(services: Services, project: Project, query: SearchIn) -> Measured:
    db, encoder, space = services.pool, services.encoder, None
    notices: list[str] = []
    with _or_notice(notices, NO_VECTORS):
        space = await encoder.space_now() if encoder else None
    known = await _prepare(db, project, query, space)
    if known["is_filling"]:
        notices.append(STILL_FILLING)
        terms, paths = known["terms"].split(), questions.paths(query)
        await indexing.fill_for(services, project, terms, paths, known["commits"])
    question = await _question(db, project, query, known)
    view = await candidates.view(db, project.id, question.scope, known["memories"])

    async def by_meaning() -> tuple[signals.Meaning | None, dict[str, int]]:
        if not (encoder and space and query.query.strip() and view.visible):
            return None, {}
        with _or_notice(notices, NO_VECTORS):
            vector = await encoder.query(questions.gist(query.query, question.counts, view.memories), space)
            centre = np.array(known["centre"] or np.zeros(len(vector)), np.float32)
            meaning = signals.Meaning(space.id, vector, centre, space.floor)
            if known["unembedded"] > NOTABLE_BACKLOG:
                notices.append(STILL_EMBEDDING)
            return meaning, await nearest.search(db, view, meaning, known["clustered"], query.limit)
        return None, {}

    # Postgres looks the words up while the model embeds them.
    (meaning, near), matched = await asyncio.gather(by_meaning(), candidates.matching(db, view, question))
    chosen = await candidates.fetch(db, view, question, matched, near, meaning)
    found = None
    if chosen:
        floor = meaning.floor if meaning else 0
        found = signals.measure(question, chosen, matched.terms, matched.files, view.visible, floor)
    weights = {**ranking.DEFAULT_WEIGHTS, **(known["weights"] or {})}
    return Measured(found, weights, notices, view, question.now)


async def _prepare(db: Db, project: Project, query: SearchIn, space: Space | None) -> Record:
    paths = [*questions.paths(query), questions.folder(query)]
    asked = (" ".join(words(query.query)), list(filter(None, paths)), shas(query.query))
    model, clusters = (space.id, nearest.index_name(project.id, space.id)) if space else (None, None)
    [known] = await db.fetch(SQL["prepare"], project.id, *asked, model, clusters, NOTABLE_BACKLOG + 1)
    return known


async def _question(db: Db, project: Project, query: SearchIn, known: Record) -> questions.Question:
    terms, paths, renames = known["terms"].split(), questions.paths(query), known["renames"]
    of_paths = [lexeme for path in paths for lexeme in questions.path_lexemes(path, renames)]
    counts = await _counts(db, project, known, [*terms, *of_paths])
    for term in questions.maybe_misspelt(terms, counts):
        vocabulary = await db.fetchval(SQL["vocabulary"], project.id, term, questions.slips(term))
        if near := questions.near_spellings(term, vocabulary):
            counts |= await _counts(db, project, known, near)
            commonest = max(near, key=counts.__getitem__)
            terms = [commonest if each == term else each for each in terms]

    named = [*known["commits"], query.query.strip()]  # the query may be an id
    if not terms and (phrase := questions.as_phrase(query.query)):
        # "don't" is all stop words, and still names the titles that hold it.
        named += [row["id"] for row in await db.fetch(SQL["titled"], project.id, phrase)]
    files = [questions.held_path_lexemes(path, renames, counts) for path in paths]
    is_one_path = len(query.query.split()) == 1 and bool(paths) and not query.paths
    now = query.now or query.as_of or datetime.now(UTC)
    return questions.Question(
        now=now,
        scope=questions.scope(query, renames),
        terms=questions.rarest(terms, counts),
        files=[lexemes for lexemes in files if lexemes],
        identifiers=identifiers(query.query)[: questions.MOST_IDENTIFIERS],
        counts=counts,
        period=dates.period(query.query, now),
        named=named,
        is_only_files=is_one_path or not query.query.strip(),
        limit=query.limit,
    )


async def _counts(db: Db, project: Project, known: Record, lexemes: Sequence[str]) -> dict[str, float]:
    """The stored counts are scaled up for the memories that have not been counted yet."""
    distinct = list(set(lexemes))
    queries = [index_rows.any_of(project.id, [lexeme]) for lexeme in distinct]
    scale = known["memories"] / max(known["counted"], 1)
    return dict(map(tuple, await db.fetch(SQL["counts"], project.id, distinct, queries, scale)))


def _shows_history(query: SearchIn) -> bool:
    return query.history or bool(query.as_of)


async def _best(
    db: Db, view: candidates.View, query: SearchIn, found: signals.Measures, shares: ranking.Shares
) -> list[ranking.Ranked]:
    """The best candidates. One that was replaced gives its place to what holds now, or is left out."""
    limit = max(query.limit, ranking.RERANKED, confidence.COMPARED)
    replaced = {each.id for each in found.candidates if each.state != "live" and not _shows_history(query)}
    ranked = ranking.best(found, shares, limit + len(replaced))
    wanted = [item.id for item in ranked if item.id in replaced]
    rows = await db.fetch(SQL["successors"], view.project_id, wanted) if wanted else []
    shown = await candidates.shown(db, view, [row["successor"] for row in rows], with_history=False)
    successions = {row["id"]: row for row in rows if row["successor"] in shown}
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
