"""Replays recall suites through the real write path, jobs and ranking, and scores each signal's gain.

usage: uv run python -m bench.ablation SUITE_FOLDER [--notes FILE] [--curl CLONE] [--vectors FILE]
           [--rerank MODEL] [--plot FILE.svg]

A suite is a `.jsonl.gz` of `{project, store}` (a body for /import) and `{project, ask, gold}` (a body for
/search, and the keys of the right answers). A question sees only what was stored before it.

--notes replays follow-ups once more, as imported commits among 500 unrelated decisions that agents wrote.
FILE is a `.jsonl.gz` of `{title, body}`.

--curl replays follow-ups once more, with the footprints of its commits, as `cortex init` would send them.
"""

import argparse
import asyncio
import gzip
import json
import random
import shelve
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from cortex_memory.client.guard.commits import read_footprints
from cortex_memory.daemon.app import handlers, open_services
from cortex_memory.daemon.features.guard import history
from cortex_memory.daemon.features.transfer.importing import import_lines
from cortex_memory.daemon.models.embedders import open_embedder
from cortex_memory.daemon.search import fitting, questions, ranking
from cortex_memory.daemon.search.pipeline import measure, search
from cortex_memory.daemon.store import jobs, projects
from cortex_memory.daemon.store.write import writing
from cortex_memory.home.settings import load_settings
from cortex_memory.protocol.guard import FootprintsIn
from cortex_memory.protocol.search import SearchIn
from tests import servers
from tests.daemons import database

NOTES = 500
RERANK_EVERY = 4
"""The reranker is slow, so it is tried on a sample of the questions."""


class Remembering:
    """The real embedder, with its vectors kept between runs."""

    def __init__(self, embedder, shelf):
        self.name, self._embedder, self._shelf = embedder.name, embedder, shelf

    async def embed(self, texts):
        if new := [text for text in texts if text not in self._shelf]:
            self._shelf.update(zip(new, np.float32(await self._embedder.embed(new)), strict=True))
        return [self._shelf[text] for text in texts]


async def store(services, project, memories):
    for start in range(0, len(memories), 5000):
        lines = "\n".join(map(json.dumps, memories[start : start + 5000]))
        assert not (await import_lines(services, project, "bench", lines.encode())).refused
    for kind in jobs.INDEXING:
        while await jobs.run_next(services, kind, handlers(services)[kind]):
            pass
    _, failing = await jobs.backlog(services.pool, (await projects.find(services.pool, project)).id)
    assert not failing, failing


def variants(measured):
    """Each way of scoring the candidates. A signal is taken out without refitting the others."""
    found, weights = measured.found, measured.weights
    yield "Cortex", ranking.summed(found, weights)
    yield "default weights", ranking.summed(found, ranking.DEFAULT_WEIGHTS)
    yield "rank fusion", ranking.reciprocal_ranks(found)
    for name in ("keywords", "vectors"):
        yield f"{name} alone", ranking.summed(found, {name: 1})
    for name in weights:
        yield f"without {name}", ranking.summed(found, {**weights, name: 0})


def misspelt(query):
    """With two letters swapped in each of its two longest words."""
    for word in sorted(filter(str.isalpha, query.split()), key=len)[-2:]:
        query = query.replace(word, word[:2] + word[2:4][::-1] + word[4:])
    return query


def rows_of(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def among_notes(rows, records):
    """The same suite in another project, with imported commits: those stand furthest below a note."""
    project = f"{rows[0]['project']}-notes"
    for record in random.Random(0).sample(records, NOTES):
        note = {"kind": "decision", "title": record["title"], "body": record["body"], "origin": "agent"}
        yield {"project": project, "store": note}
    for row in rows:
        if "store" in row:
            yield {"project": project, "store": row["store"] | {"origin": "import"}}
        else:
            yield row | {"project": project}


def with_diffs(rows, clone):
    """The same suite in another project. Footprints count only for memories, so they may all come first."""
    project = f"{rows[0]['project']}-diffs"
    shas = [row["store"]["sha"] for row in rows if "store" in row]
    yield {"project": project, "footprints": list(read_footprints(clone, shas))}
    for row in rows:
        yield row | {"project": project}


async def replay(services, suite, rows):
    unsent, ranks, millis = defaultdict(list), defaultdict(list), defaultdict(list)
    for row in rows:
        name = row["project"]
        if "footprints" in row:
            async with writing(services, name, "bench") as write:
                await history.store(write, FootprintsIn(commits=row["footprints"]))
        elif "store" in row:
            unsent[name].append(row["store"])
        elif row["gold"] and not row.get("kept_only"):
            if name in unsent:
                await store(services, name, unsent.pop(name))
            project = await projects.find(services.pool, name)
            query = SearchIn(**row["ask"])
            async for variant, rank in ask(services, project, query, row["gold"]):
                ranks[variant].append(rank)
            if services.reranker and len(ranks["Cortex"]) % RERANK_EVERY == 0:
                async for variant, rank, spent in rerank(services, project, query, row["gold"]):
                    ranks[variant].append(rank)
                    millis[variant].append(spent)
    for variant, spent in millis.items():
        print(f"{suite}, {variant}: median {np.median(spent):.0f} ms of CPU, the query's vector apart")
    return ranks


async def ask(services, project, query, gold):
    keyed = "SELECT id FROM memories WHERE project_id = $1 AND key = ANY($2)"
    right = {row["id"] for row in await services.pool.fetch(keyed, project.id, gold)}

    def rank(ranked):
        return next((place for place, item in enumerate(ranked, 1) if item.id in right), np.inf)

    measured = await measure(services, project, query)
    for name, shares in variants(measured):
        yield name, rank(ranking.best(measured.found, shares, 10))
    typed = query.model_copy(update={"query": misspelt(query.query)})
    for name, most in (("two typos, uncorrected", 0), ("two typos", questions.MOST_CORRECTIONS)):
        with patch.object(questions, "MOST_CORRECTIONS", most):
            measured = await measure(services, project, typed)
        yield name, rank(ranking.best(measured.found, next(variants(measured))[1], 10))


async def rerank(services, project, query, gold):
    """The rank and milliseconds of a whole search, without the reranker and with it."""
    for name, using in (("sample", replace(services, reranker=None)), ("sample, reranked", services)):
        started = time.process_time()
        while "still loading" in str((reply := await search(using, project, query)).notices):
            await asyncio.sleep(1)
        assert not reply.notices, reply.notices
        place = next((place for place, hit in enumerate(reply.hits, 1) if hit.key in gold), np.inf)
        yield name, place, 1000 * (time.process_time() - started)


def table(results):
    yield f"| MRR@10 / R@10 | {' | '.join(results)} |"
    yield "|---" * (len(results) + 1) + "|"
    for variant in next(iter(results.values())):
        cells = (
            f"{fitting.mrr(r[variant]):.3f} / {fitting.recall(r[variant], 10):.3f}" for r in results.values()
        )
        yield f"| {variant} | {' | '.join(cells)} |"


def plot(results, path):
    """Needs matplotlib: `uv run --with matplotlib`."""
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False})
    figure, [axes] = pyplot.subplots(
        1, len(results), figsize=(10, 3.2), sharey=True, squeeze=False, layout="tight"
    )
    cuts = range(1, 11)
    for panel, (suite, ranks) in zip(axes, results.items(), strict=True):
        for variant in ("Cortex", "rank fusion", "keywords alone", "vectors alone"):
            panel.plot(cuts, [fitting.recall(ranks[variant], cut) for cut in cuts], marker=".", label=variant)
        panel.set(title=suite, xlabel="hits read", ylim=(0, 1), xticks=cuts)
    axes[0].set_ylabel("questions answered")
    axes[-1].legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


async def run(arguments, dsn, home):
    settings = load_settings(dsn=dsn, home=home, rerank_model=arguments.rerank)
    with shelve.open(arguments.vectors or f"{home}/vectors") as shelf:
        async with open_services(settings, Remembering(open_embedder(settings), shelf)) as services:
            return {name: await replay(services, name, rows) for name, rows in suites(arguments)}


def suites(arguments):
    for path in sorted(arguments.folder.glob("*.jsonl.gz")):
        name, rows = path.name.partition(".")[0], rows_of(path)
        if "project" in rows[0]:  # the folder may hold other data too
            yield name, rows
        if name == "follow-ups" and arguments.notes:
            yield f"{name} among notes", among_notes(rows, rows_of(arguments.notes))
        if name == "follow-ups" and arguments.curl:
            yield f"{name} with diffs", with_diffs(rows, arguments.curl)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--notes", type=Path)
    parser.add_argument("--curl", type=Path)
    parser.add_argument("--vectors", help="keep one model's vectors in this file, to make later runs quick")
    parser.add_argument("--rerank", help="also score with this cross-encoder")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    with servers.postgres() as admin, database(admin) as dsn, tempfile.TemporaryDirectory() as home:
        results = asyncio.run(run(arguments, dsn, home))
    print(*table(results), sep="\n")
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
