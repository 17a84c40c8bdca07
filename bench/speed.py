"""Cortex beside two peers, and beside itself at ten times the size and under load, in one run.

usage: python -m bench.speed FOLLOW_UPS.jsonl.gz FOLDER [--only PART ...]

FOLDER keeps the peers and all stores between runs: filling them takes most of an hour.
"""

import argparse
import gzip
import hashlib
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from bench.peers import Mem0, MemoryService, timed
from cortex_memory.daemon.postgres import cluster
from tests.servers import CACHE, fetch_value, free_port, wait_until
from tests.shims import Shim

SIZE, COPIES, TOKEN = 10_000, 10, "bench"
BARE_SERVER = "from mcp.server import MCPServer; MCPServer('bare').run()"
SHARE_VECTORS = """
UPDATE passages p SET model = s.model, vector = s.vector, vector_seq = 1
FROM (SELECT DISTINCT ON (text) text, model, vector FROM passages WHERE model <> '') s
WHERE p.model = '' AND p.text = s.text
"""


def read_suite(path):
    """The first 10,000 changes, and the later questions that one of them answers."""
    changes, questions = [], []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if len(changes) < SIZE:
                changes += [row["store"]] if "store" in row else []
            elif row.get("gold") and not row.get("kept_only"):
                questions.append(row)
    keys = {change["sha"] for change in changes}
    return changes, [question for question in questions if keys.intersection(question["gold"])]


def copies(changes, salt):
    return [c | {"sha": hashlib.sha1(f"{salt}{c['sha']}".encode()).hexdigest()} for c in changes]


def many(changes):
    return [change for salt in range(COPIES) for change in copies(changes, salt)]


class Http:
    """One kept-alive connection to a project."""

    name = "Cortex over HTTP"

    def __init__(self, project):
        self.project, self.used = project, 0
        self.connection = http.client.HTTPConnection(os.environ["CORTEX_SERVER"].removeprefix("http://"))

    def fetch(self, path, body=None):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        if time.monotonic() - self.used > 2:  # the daemon closes idle connections
            self.connection.close()
        self.connection.request("POST" if body else "GET", path, body, headers)
        reply = self.connection.getresponse()
        content, self.used = reply.read(), time.monotonic()
        assert reply.status == 200, content
        return content

    def call(self, route, body=None):
        return json.loads(self.fetch(f"/v1/projects/{self.project}/{route}", body))

    def write(self, change):
        return timed(self.call, "changes", json.dumps(change))[1]

    def search(self, query, **more):
        found, seconds = timed(self.call, "search", json.dumps({"query": query, "limit": 10, **more}))
        return [hit["key"] for hit in found["hits"]], seconds

    def send(self, changes):
        for start in range(0, len(changes), 500):
            self.call("import", "\n".join(map(json.dumps, changes[start : start + 500])))

    def settle(self):
        while self.call("status")["pending"]:
            time.sleep(1)


@contextmanager
def daemon(folder):
    """Yields the daemon's process."""
    settings = {"HOME": folder / "cortex", "SERVER": f"http://127.0.0.1:{free_port()}", "TOKEN": TOKEN}
    os.environ.update({f"CORTEX_{name}": str(value) for name, value in settings.items()})
    command = [sys.executable, "-m", "cortex_memory.cli"]
    with psutil.Popen([*command, "serve"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: subprocess.run([*command, "status"], capture_output=True).returncode == 0)
            yield process
        finally:
            subprocess.run([*command, "stop"], capture_output=True)


def filled(project, changes):
    cortex = Http(project)
    if cortex.call("status")["memories"] < len(changes):
        cortex.send(changes)
        fetch_value(cluster.start(Path(os.environ["CORTEX_HOME"]), CACHE), SHARE_VECTORS)
    cortex.settle()
    return cortex


def millis(seconds):
    return 1000 * statistics.median(seconds)


def p95(seconds):
    return 1000 * statistics.quantiles(seconds, n=20)[18]


def race(searches, questions):
    """Each question goes to every contender in turn, so that all meet the same noise."""
    for search in searches.values():
        search(questions[0]["ask"])
    results = [[search(question["ask"]) for search in searches.values()] for question in questions]
    for name, column in zip(searches, zip(*results, strict=True), strict=True):
        ranks = [
            next((rank for rank, key in enumerate(keys, 1) if any(g.startswith(key) for g in q["gold"])), 0)
            for (keys, _), q in zip(column, questions, strict=True)
        ]
        mrr, found = statistics.fmean(rank and 1 / rank for rank in ranks), statistics.fmean(map(bool, ranks))
        seconds = [seconds for _, seconds in column]
        print(
            f"search | {name} | {millis(seconds):.1f} ms | p95 {p95(seconds):.1f} "
            f"| MRR {mrr:.3f} | R@10 {found:.3f}"
        )


def over_mcp(shim):
    def search(ask):
        text, seconds = timed(shim.call, "search_knowledge", query=ask["query"], limit=10)
        return re.findall(r"(?m)^\[.*\(change, (\w{10}),", text), seconds

    return search


def beside_peers(run):
    filled("small", run.changes)
    env = {"CORTEX_PROJECT": "small"}
    with (
        closing(MemoryService(run.folder)) as service,
        closing(Mem0(run.folder)) as mem0,
        Shim(run.folder, env=env) as shim,
    ):
        for peer in (service, mem0):
            peer.load(run.changes)
        cortex = Http("small")
        searches = {
            peer.name: lambda ask, peer=peer: peer.search(ask["query"]) for peer in (service, mem0, cortex)
        }
        race(searches | {"Cortex over MCP": over_mcp(shim)}, run.questions)

        fresh = [
            c | {"what": f"{c['what']} ({uuid.uuid4().hex[:6]})"}
            for c in copies(run.changes[:100], time.time())
        ]
        writers = (service, mem0, cortex)
        times = [[writer.write(change) for writer in writers] for change in fresh]
        for writer, seconds in zip(writers, zip(*times, strict=True), strict=True):
            print(f"write | {writer.name} | {millis(seconds):.1f} ms")


def at_scale(run):
    filled("small", run.changes)
    filled("large", many(run.changes))
    stores = {name: Http(name) for name in ("small", "large")}
    times = [[store.search(**question["ask"])[1] for store in stores.values()] for question in run.questions]
    for name, seconds in zip(stores, zip(*times, strict=True), strict=True):
        print(f"search | {name} | {millis(seconds):.1f} ms | p95 {p95(seconds):.1f}")
    print(f"memory | the daemon, with both loaded | {run.daemon.memory_info().rss >> 20} MB")


def pages(run):
    """The web page's views, at both sizes."""
    stores = [filled("small", run.changes), filled("large", many(run.changes))]
    views = (
        "activity search?q=proxy+timeout map files?path=lib/url.c board decisions inbox conversations health"
    )
    for view in [*views.split(), "memories/{id}", "graph/{id}"]:
        times = []
        for store in stores:
            path = f"/ui/{store.project}/{view}".format(**store.call("memories?limit=1")["memories"][0])
            times.append(millis([timed(store.fetch, path)[1] for _ in range(7)]))
        print(f"page | {view} | {times[0]:.0f} ms | {times[1]:.0f} ms at ten times the size")


def under_load(run):
    def searching(count):
        client = Http("small")
        return [client.search(**question["ask"])[1] for question in islice(cycle(run.questions), count)]

    filled("small", run.changes)
    searching(5)
    idle = searching(200)
    project = f"import-{uuid.uuid4().hex[:6]}"
    with ThreadPoolExecutor(17) as pool:
        sent = pool.submit(Http(project).send, run.changes)
        busy = searching(200)
        crowd = [seconds for times in pool.map(searching, [50] * 16) for seconds in times]
        sent.result()
    embedding = searching(200)
    assert Http(project).call("status")["pending"], "the import finished embedding too early to measure"
    print(f"p95 | idle {p95(idle):.1f} ms | importing {p95(busy):.1f} | embedding {p95(embedding):.1f}")
    print(f"crowd | 16 clients | {len(crowd)} searches, none failed | {millis(crowd):.1f} ms")
    subprocess.run(
        [sys.executable, "-m", "cortex_memory.cli", "projects", "delete", project, "--yes"], check=True
    )


def shim_start(run):
    def start(**options):
        started = time.perf_counter()
        with Shim(run.folder, **options) as shim:
            shim.request("tools/list")
            return time.perf_counter() - started, psutil.Process(shim.process.pid).memory_info().rss

    starts = [(start(command=[sys.executable, "-c", BARE_SERVER]), start()) for _ in range(15)]
    for name, column in zip(("a bare SDK server", "cortex mcp"), zip(*starts, strict=True), strict=True):
        seconds, sizes = zip(*column, strict=True)
        print(f"start | {name} | {millis(seconds):.0f} ms | {max(sizes) >> 20} MB")


PARTS = {"peers": beside_peers, "scale": at_scale, "pages": pages, "load": under_load, "start": shim_start}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    run = parser.parse_args()
    run.changes, run.questions = read_suite(run.suite)
    run.folder.mkdir(parents=True, exist_ok=True)
    print(f"{len(run.changes)} memories, {len(run.questions)} questions")
    with daemon(run.folder) as run.daemon:
        for part in run.only:
            PARTS[part](run)


if __name__ == "__main__":
    main()
