"""Cortex beside two peers, and beside itself at a hundred times the size, from cold and under load.

usage: python -m bench.speed FOLLOW_UPS.jsonl.gz CURL_CLONE FOLDER [--only PART ...] [--peer-size N]

FOLDER keeps the peers and all stores between runs: filling them takes over an hour, and 6 GB.
"""

import argparse
import asyncio
import gzip
import hashlib
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import psutil

from bench.generated import grow
from bench.peers import Mem0, MemoryService, timed
from cortex_memory.client.history import fingerprinting
from cortex_memory.client.workspace import Workspace
from cortex_memory.daemon.postgres import cluster
from tests.servers import CACHE, free_port, wait_until
from tests.shims import Shim

SIZE, TOKEN = 10_000, "bench"
MEDIUM, LARGE = 40_000, 1_000_000
PROJECTS, RESTARTS = 200, 3
BARE_SERVER = "from mcp.server import MCPServer; MCPServer('bare').run()"
CORTEX = [sys.executable, "-m", "cortex_memory.cli"]


def read_suite(path, size=SIZE):
    """The first changes, and the later questions that one of them answers."""
    changes, questions = [], []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if len(changes) < size:
                changes += [row["store"]] if "store" in row else []
            elif row.get("gold") and not row.get("kept_only"):
                questions.append(row)
    keys = {change["sha"] for change in changes}
    return changes, [question for question in questions if keys.intersection(question["gold"])]


def copies(changes, salt):
    return [c | {"sha": hashlib.sha1(f"{salt}{c['sha']}".encode()).hexdigest()} for c in changes]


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


class Daemon:
    def __init__(self, folder, port):
        settings = {"HOME": folder / "cortex", "SERVER": f"http://127.0.0.1:{port}", "TOKEN": TOKEN}
        os.environ.update({f"CORTEX_{name}": str(value) for name, value in settings.items()})
        self.port = port

    def start(self):
        """Returns as soon as it listens."""
        self.process = psutil.Popen([*CORTEX, "serve"], stderr=subprocess.DEVNULL)
        wait_until(self._listens, seconds=120)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        """Postgres too."""
        subprocess.run([*CORTEX, "stop"], capture_output=True)
        self.process.wait()

    def megabytes(self):
        return self.process.memory_info().rss >> 20


def filled(changes, size=0):
    """A project of these changes, grown to `size` with generated ones."""
    cortex = Http(f"commits-{size or len(changes)}")
    if cortex.call("status")["memories"] < len(changes):
        cortex.send(changes)
    cortex.settle()
    if size:
        dsn = cluster.start(Path(os.environ["CORTEX_HOME"]), CACHE)
        asyncio.run(grow(dsn, cortex.project, len(changes), size))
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
    """The tool runs in a clone whose HEAD is the newest stored commit, so its hits are labelled."""
    changes, questions = read_suite(run.suite, run.peer_size)
    cortex, clone = filled(changes), run.folder / f"curl-{len(changes)}"
    if not clone.exists():
        subprocess.run(["git", "clone", "-q", "--no-checkout", run.curl, clone], check=True)
        subprocess.run(["git", "checkout", "-q", "-B", "master", changes[-1]["sha"]], cwd=clone, check=True)
    with Workspace.open(clone, project=cortex.project) as workspace:
        missing = workspace.client.fingerprinted([change["sha"] for change in changes]).missing
        fingerprinting.send(workspace, missing)
    with (
        closing(MemoryService(run.folder)) as service,
        closing(Mem0(run.folder)) as mem0,
        Shim(clone, env={"CORTEX_PROJECT": cortex.project}) as shim,
    ):
        for peer in (service, mem0):
            peer.load(changes)
        searches = {
            peer.name: lambda ask, peer=peer: peer.search(ask["query"]) for peer in (service, mem0, cortex)
        }
        print(f"{len(changes)} memories, {len(questions)} questions")
        race(searches | {"Cortex over MCP, with labels": over_mcp(shim)}, questions)

        fresh = [
            c | {"what": f"{c['what']} ({uuid.uuid4().hex[:6]})"}
            for c in copies(run.changes[:100], time.time())
        ]
        writers = (service, mem0, cortex)
        times = [[writer.write(change) for writer in writers] for change in fresh]
        for writer, seconds in zip(writers, zip(*times, strict=True), strict=True):
            print(f"write | {writer.name} | {millis(seconds):.1f} ms")


def at_scale(run):
    stores = [filled(run.changes), filled(run.changes, MEDIUM), filled(run.changes, LARGE)]
    race({store.project: lambda ask, store=store: store.search(**ask) for store in stores}, run.questions)
    print(f"memory | the daemon, having searched them all | {run.daemon.megabytes()} MB")


def from_cold(run):
    """Postgres is restarted too; the system's file cache is not emptied. Warm is the same question again."""
    for store in (filled(run.changes, MEDIUM), filled(run.changes, LARGE)):
        for question in run.questions[:RESTARTS]:
            run.daemon.stop()
            run.daemon.start()
            store.connection.close()
            first, *warm = (store.search(question["ask"]["query"])[1] for _ in range(8))
            print(f"cold | {store.project} | first {1000 * first:.0f} ms | warm {millis(warm):.0f} ms")


def many_projects(run):
    size = len(run.changes) // PROJECTS
    stores = [Http(f"part-{number}") for number in range(PROJECTS)]
    for number, store in enumerate(stores):
        store.send(run.changes[number * size : (number + 1) * size])
    for store, question in zip(stores, cycle(run.questions)):
        store.settle()
        store.search(**question["ask"])
    print(f"memory | the daemon, having searched {PROJECTS} more projects | {run.daemon.megabytes()} MB")


def pages(run):
    """The web page's views, at the smallest size and the largest."""
    stores = [filled(run.changes), filled(run.changes, LARGE)]
    views = (
        "activity search?q=proxy+timeout map files?path=lib/url.c board decisions inbox conversations health"
    )
    for view in [*views.split(), "memories/{id}", "graph/{id}"]:
        times = []
        for store in stores:
            path = f"/ui/{store.project}/{view}".format(**store.call("memories?limit=1")["memories"][0])
            times.append(millis([timed(store.fetch, path)[1] for _ in range(7)]))
        print(f"page | {view} | {times[0]:.0f} ms | {times[1]:.0f} ms at a million")


def under_load(run):
    def searching(count):
        client = Http(small.project)
        return [client.search(**question["ask"])[1] for question in islice(cycle(run.questions), count)]

    small = filled(run.changes)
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
    subprocess.run([*CORTEX, "projects", "delete", project, "--yes"], check=True)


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


PARTS = {
    "peers": beside_peers,
    "scale": at_scale,
    "projects": many_projects,
    "cold": from_cold,
    "pages": pages,
    "load": under_load,
    "start": shim_start,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("curl")
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peer-size", type=int, default=SIZE, help="Use a new FOLDER to make it smaller.")
    parser.add_argument("--port", type=int, default=free_port())
    run = parser.parse_args()
    run.changes, run.questions = read_suite(run.suite)
    run.folder.mkdir(parents=True, exist_ok=True)
    run.daemon = Daemon(run.folder, run.port)
    run.daemon.start()
    try:
        for part in run.only:
            PARTS[part](run)
    finally:
        run.daemon.stop()


if __name__ == "__main__":
    main()
