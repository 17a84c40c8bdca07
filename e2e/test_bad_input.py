"""A real daemon, under a cap on its memory, meets generated and oversized requests."""

import json
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from cortex_memory.home import presence
from e2e.harness.machine import CORTEX, Machine

MB = 1 << 20
HEADROOM = 250 * MB
CPU_SECONDS = 5  # the daemon's own, so that a busy machine makes no difference
PROJECT = "/v1/projects/shop"
# Aims at a project and a memory that exist. What would take that project away gets a spare one.
SCHEMATHESIS = """
parameters = { "path.project" = "shop", "path.id" = "ports" }
[[operations]]
include-path-regex = "(/rename|/merge|project[}])$"
parameters = { "path.project" = "spare" }
"""
NOTE = {"kind": "knowledge", "title": "Ports clash"}


@pytest.fixture(scope="module")
def running():
    with Machine() as machine:
        machine.cortex("start")
        home = Path(machine.settings["CORTEX_HOME"])
        headers = {
            "Authorization": f"Bearer {(home / 'token').read_text()}",
            "Content-Type": "application/json",
        }
        with httpx.Client(base_url=machine.server, headers=headers, trust_env=False, timeout=120) as http:
            http.post(f"{PROJECT}/import", json=NOTE | {"key": "ports"}).raise_for_status()
            http.post(f"{PROJECT}/search", json={"query": "ports"}).raise_for_status()
            yield machine, http, psutil.Process(presence.last(home).pid)


@pytest.fixture
def capped(running):
    if sys.platform != "linux":
        pytest.skip("only Linux lets one process cap another's memory")
    _, http, daemon = running
    before = daemon.rlimit(psutil.RLIMIT_DATA)
    daemon.rlimit(psutil.RLIMIT_DATA, (daemon.memory_info().data + HEADROOM, before[1]))
    yield http, daemon
    daemon.rlimit(psutil.RLIMIT_DATA, before)


def note(**fields):
    return json.dumps(NOTE | fields).encode()


def many(item):
    return b'{"kind":"knowledge","title":"T","tags":[' + item * (15 * MB // len(item)) + b"0]}"


BODIES = {
    "tiny lists": (lambda: many(b"[],"), "strings and items"),
    "tiny objects": (lambda: many(b'{"a":0},'), "strings and items"),
    "tiny numbers": (lambda: many(b"0.1,"), "strings and items"),
    "tiny lists in UTF-16": (lambda: many(b"[],")[: 7 * MB].decode().encode("utf-16"), "UTF-8"),
    "many keys": (lambda: note(**{f"k{n}": 0 for n in range(90_000)}), "k0"),
    "many bad items": (lambda: note(anchors=[dict.fromkeys("abcdefghijklm", 0)] * 10_000), "anchors"),
    "nested lists": (lambda: b"[" * 15 * MB, "limit"),
    "nested under the count": (lambda: b'{"a":' * 100_000, "nested"),
    "nested field": (lambda: note(tags=json.loads("[" * 100 + "]" * 100)), "nested"),
    "open string": (lambda: b'"' + b'\\"' * 7 * MB, "JSON"),
    "long number": (lambda: b"1" * 15 * MB, "JSON"),
    "long text": (lambda: note(body="\U0001f600" + "x" * 15 * MB), "256 KB"),
    "long path": (lambda: note(paths=["x" * 15 * MB]), "1 KB"),
    "long list": (lambda: note(tags=["x"] * 10_001), "10000"),
    "long request": (lambda: b" " * 17 * MB, "16 MB"),
}


@pytest.mark.parametrize("route", ["/memories", "/import"])
@pytest.mark.parametrize("name", BODIES)
def test_a_body_past_a_limit_is_refused_cheaply(capped, name, route):
    (http, daemon), (body, named) = capped, BODIES[name]
    before = sum(daemon.cpu_times()[:2])
    reply = http.post(PROJECT + route, content=body())
    assert reply.status_code in (413, 422) or reply.json()["stored"] == 0
    assert named in reply.text
    assert sum(daemon.cpu_times()[:2]) - before < CPU_SECONDS
    assert http.get(f"{PROJECT}/status").json()["memories"] == 1


def test_a_long_query_and_a_long_import_are_refused(capped):
    http, _ = capped
    for route in (f"{PROJECT}/search", "/v1/search"):
        assert "10 KB" in http.post(route, json={"query": "word " * 3 * MB}).text
    assert "100000 lines" in http.post(f"{PROJECT}/import", content=b"{}\n" * 5 * MB).text


@pytest.mark.timeout(900)
def test_generated_requests_find_no_server_error(running):
    machine, http, _ = running
    http.post("/v1/projects/spare/memories", json=NOTE).raise_for_status()
    talk = {"messages": [{"key": "1", "role": "user", "text": "Hello"}]}
    http.post(f"{PROJECT}/sessions/ports/messages", json=talk).raise_for_status()
    (machine.top / "schemathesis.toml").write_text(SCHEMATHESIS)
    machine.run(
        *(CORTEX.with_name("schemathesis"), "run", f"{machine.server}/openapi.json"),
        *("--header", f"Authorization: {http.headers['authorization']}"),
        *("--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "15", "--seed", "1"),
        *("--exclude-path", "/v1/projects/{project}/import"),  # it cannot write JSON Lines: see test_fuzzing
        *("--suppress-health-check", "all", "--generation-database", "none"),
    )
    assert http.get(f"{PROJECT}/status").json()["memories"] >= 1
