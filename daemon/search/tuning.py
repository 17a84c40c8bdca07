"""The `tune` job and `cortex eval`. A history holds its own labels: commits that cite earlier ones.

Such a commit, with its citations removed, is a question. What it cited is the answer, and the question
sees only what preceded it.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

import numpy as np

from cortex_memory.daemon.models.encoder import Space
from cortex_memory.daemon.models.onnx import ModelDown
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search import candidates, fitting, pipeline
from cortex_memory.daemon.search.ranking import DEFAULT_WEIGHTS
from cortex_memory.daemon.store import index_rows, jobs, read
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.text.citations import uncited
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.search import Evaluation, Method, SearchIn

SQL = load_queries(__name__)
FEWEST_LABELS = 60
MOST_LABELS = 1000
MOST_CITING = 100_000
"""Only so many of the newest memories are looked through for labels."""
PAGE = 2000
GROWTH = 1.2
QUESTION_CHARS = 4000
YIELD_SECONDS = 0.5


@dataclass(frozen=True)
class Label:
    id: str
    answers: Sequence[str]


async def is_due(services: Services, project: Project, space: Space | None) -> bool:
    """Once the memories that cite anything have grown by a fifth, or the embedder has changed."""
    db = services.pool
    [state] = await db.fetch(SQL["state"], project.id)
    is_same_model = not state["tuned_on"] or state["tuned_with"] == (space and space.id)
    if state["unfilled"] or (is_same_model and project.seq < state["tune_after"]):
        return False
    needed = max(FEWEST_LABELS, math.ceil(GROWTH * state["tuned_on"])) if is_same_model else FEWEST_LABELS
    lacking = needed - await db.fetchval(SQL["citing"], project.id)
    if lacking > 0:  # counting them is slow in a large project, and no write adds more than one
        await db.execute(SQL["put_off"], project.id, project.seq + lacking)
    return bool(lacking <= 0)


async def tune(services: Services, job: jobs.Job) -> bool:
    db, project = services.pool, job.project
    space = await services.encoder.space() if services.encoder else None
    if await is_due(services, project, space):
        citing = await db.fetchval(SQL["citing"], project.id)
        labels, weights = await _labels(db, project), None
        if len(labels) >= FEWEST_LABELS:
            examples = [example async for _, _, example in _trials(services, project, labels)]
            weights = await asyncio.to_thread(fitting.tune, examples)
        await db.execute(SQL["adopt"], project.id, weights, citing, space and space.id)
    return False


async def evaluate(services: Services, project: Project) -> Evaluation:
    """Scores the weights in use beside the alternatives, on labels that those weights were not fitted on."""
    space = await services.encoder.space() if services.encoder else None
    [state] = await services.pool.fetch(SQL["state"], project.id)
    labels = await _labels(services.pool, project)
    asked = labels[fitting.split(len(labels)) :] if len(labels) >= FEWEST_LABELS else labels
    examples, log_ranks = [], []
    async for memory, label, example in _trials(services, project, asked):
        examples.append(example)
        log_ranks.append(await _rank_in_log(services.pool, project, memory, label))
    weighings = {
        "Cortex, tuned": state["weights"] and {**DEFAULT_WEIGHTS, **state["weights"]},
        "Cortex, default": DEFAULT_WEIGHTS,
        "keywords alone": {"keywords": 1},
        "vectors alone": space and {"vectors": 1},
    }
    ranks = {name: fitting.ranks(examples, weights) for name, weights in weighings.items() if weights}
    ranks["git log -- paths"] = log_ranks
    methods = [
        Method(name=name, mrr=fitting.mrr(found), r1=fitting.recall(found, 1), r10=fitting.recall(found, 10))
        for name, found in ranks.items()
        if found
    ]
    return Evaluation(labels=len(labels), questions=len(examples), methods=methods, weights=state["weights"])


async def _labels(db: Db, project: Project) -> list[Label]:
    """The latest memories that cite an earlier one, oldest first."""
    citing = await db.fetchval(SQL["newest_citing"], project.id, MOST_CITING)
    labels: list[Label] = []
    for start in range(0, len(citing), PAGE):
        page = citing[start : start + PAGE]
        cited = await candidates.cited(db, project.id, page, same_instant=False)
        labels += [Label(id, cited[id]) for id in page if id in cited]
        if len(labels) >= MOST_LABELS:
            break
    return labels[:MOST_LABELS][::-1]


async def _trials(
    services: Services, project: Project, labels: Sequence[Label]
) -> AsyncIterator[tuple[Memory, Label, fitting.Example]]:
    for label in labels:
        await services.searches.lull(YIELD_SECONDS)
        for memory in await read.by_ids(services.pool, project.id, [label.id]):
            text = uncited(memory.title[:QUESTION_CHARS], memory.text[:QUESTION_CHARS])
            search = SearchIn.model_construct(query=text, paths=memory.paths, now=memory.at, until=memory.at)
            measured = await pipeline.measure(services, project, search)
            for notice in measured.notices:
                if notice.startswith(pipeline.NO_VECTORS):  # weights fitted now would ignore them for good
                    raise ModelDown(notice.removeprefix(pipeline.NO_VECTORS).strip())
            if found := measured.found:
                kept = {name: values.astype(np.float32) for name, values in found.signals.items()}
                right = np.array([candidate.id in label.answers for candidate in found.candidates])
                yield memory, label, fitting.Example(kept, right)


async def _rank_in_log(db: Db, project: Project, memory: Memory, label: Label) -> float:
    """Where `git log -- paths` would list the answer, if it is among the first ten."""
    if not memory.paths:
        return math.inf
    paths = index_rows.any_of(project.id, map(index_rows.path, memory.paths[:100]))
    logged = await db.fetchval(SQL["log"], paths, memory.at)
    return next((rank for rank, id in enumerate(logged, 1) if id in label.answers), math.inf)
