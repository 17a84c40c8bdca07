"""The `tune` job and `cortex eval`. A history holds its own labels: commits that cite earlier ones.

Such a commit, with its citations removed, is a question. What it cited is the answer, and the question
sees only what preceded it.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.models.encoder import Space
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import fitting, indexes, questions, signals
from cortex_memory.daemon.search.index import Index
from cortex_memory.daemon.search.ranking import DEFAULT_WEIGHTS
from cortex_memory.daemon.store import jobs, read
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text.citations import uncited
from cortex_memory.daemon.text.words import words
from cortex_memory.protocol.search import Evaluation, Method, SearchIn

SQL = load_queries(__name__)
FEWEST_LABELS = 60
MOST_LABELS = 1000
GROWTH = 1.2
QUESTION_CHARS = 4000
YIELD_SECONDS = 0.5


@dataclass(frozen=True)
class Trial:
    example: fitting.Example
    log_rank: float
    """Where `git log -- paths` would list the answer."""


async def is_due(services: Services, project: Project, space: Space | None) -> bool:
    """Once the memories that cite anything have grown by a fifth, or the embedder has changed."""
    [state] = await services.pool.fetch(SQL["state"], project.id)
    last = state["tuned_on"] if state["tuned_with"] == (space and space.id) else 0
    return bool(state["citing"] >= max(FEWEST_LABELS, GROWTH * last))


async def tune(services: Services, job: jobs.Job) -> bool:
    space = await services.encoder.space() if services.encoder else None
    if await is_due(services, job.project, space):
        [state] = await services.pool.fetch(SQL["state"], job.project.id)
        index = await indexes.of(services).current(services.pool, job.project, space, state["vector_seq"])
        labelled, weights = _labelled(index), None
        if len(labelled) >= FEWEST_LABELS:
            examples = [
                trial.example async for trial in _trials(services, job.project, index, space, labelled)
            ]
            weights = await asyncio.to_thread(fitting.tune, examples)
        await services.pool.execute(
            SQL["adopt"], job.project.id, weights, state["citing"], space and space.id
        )
    return False


async def evaluate(services: Services, project: Project) -> Evaluation:
    """Scores the weights in use beside the alternatives, on labels that those weights were not fitted on."""
    space = await services.encoder.space() if services.encoder else None
    [state] = await services.pool.fetch(SQL["state"], project.id)
    index = await indexes.of(services).current(services.pool, project, space, state["vector_seq"])
    labelled = _labelled(index)
    asked = labelled[fitting.split(len(labelled)) :] if len(labelled) >= FEWEST_LABELS else labelled
    trials = [trial async for trial in _trials(services, project, index, space, asked)]
    weighings = {
        "Cortex, tuned": state["weights"] and {**DEFAULT_WEIGHTS, **state["weights"]},
        "Cortex, default": DEFAULT_WEIGHTS,
        "keywords alone": {"keywords": 1},
        "vectors alone": space and {"vectors": 1},
    }
    examples = [trial.example for trial in trials]
    ranks = {name: fitting.ranks(examples, weights) for name, weights in weighings.items() if weights}
    ranks["git log -- paths"] = [trial.log_rank for trial in trials]
    methods = [
        Method(name=name, mrr=fitting.mrr(found), r1=fitting.recall(found, 1), r10=fitting.recall(found, 10))
        for name, found in ranks.items()
        if found
    ]
    return Evaluation(labels=len(labelled), questions=len(trials), methods=methods, weights=state["weights"])


def _labelled(index: Index) -> list[str]:
    """The latest memories that cite an earlier one, oldest first."""
    rows = [row for row in index.cites if index.live.values[row] and any(True for _ in index.cited_by(row))]
    rows.sort(key=lambda row: (index.at.values[row], index.ids[row]))
    return [index.ids[row] for row in rows[-MOST_LABELS:]]


async def _trials(
    services: Services, project: Project, index: Index, space: Space | None, ids: Sequence[str]
) -> AsyncIterator[Trial]:
    for id in ids:
        await services.searches.lull(YIELD_SECONDS)
        for memory in await read.by_ids(services.pool, project.id, [id]):
            text = uncited(memory.title[:QUESTION_CHARS], memory.text[:QUESTION_CHARS])
            terms = await services.pool.fetchval("SELECT stems($1)", " ".join(words(text)))
            vector = (
                await services.encoder.query(text, space) if services.encoder and space and text else None
            )
            if (row := index.row_of.get(id)) is not None:
                search = SearchIn.model_construct(query=text, paths=memory.paths)
                floor = space.floor if space else 0
                question = questions.question(index, search, memory.at, terms.split(), vector, floor=floor)
                yield _trial(index, row, question, memory.paths)


def _trial(index: Index, row: int, question: signals.Question, paths: Sequence[str]) -> Trial:
    at = index.at.values
    answers = np.zeros(len(index), bool)
    answers[list(index.cited_by(row))] = True
    # A patch series lands within one second: of those, only the answers are known to come earlier.
    visible = index.live.values & ((at < at[row]) | answers)
    found = signals.measure(index, question, visible)
    kept = {name: values.astype(np.float32) for name, values in found.signals.items()}
    logged = index.paths.mask(paths) & visible
    return Trial(fitting.Example(kept, answers[found.rows]), fitting.rank(at[logged], answers[logged]))
