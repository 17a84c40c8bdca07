"""Whatever holds one project up, the others go on."""

import asyncio
import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import asyncpg
import pytest

from cortex_memory.daemon.postgres import pool
from cortex_memory.daemon.store.write import writing
from tests.daemons import TOKEN, Daemon
from tests.servers import fetch_value, wait_until

WAITING = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
)
NOTE = {"kind": "knowledge", "title": "The gateway drops calls under load", "pinned": True}
START = {"event": "start", "session": "s1"}


@contextlib.contextmanager
def frozen(daemon, project, statement="SELECT"):
    """A write that has run `statement` and goes no further, as in a daemon that was stopped."""
    stack = contextlib.AsyncExitStack()

    async def begin():
        write = await stack.enter_async_context(writing(daemon.services, project, "frozen"))
        await write.db.execute(statement)

    daemon.run(begin())
    try:
        yield
    finally:
        with contextlib.suppress(*pool.DATABASE_DOWN):
            daemon.run(stack.aclose())


@pytest.fixture
def pair(dsn, tmp_path):
    """Starts two daemons on one database, with these settings. Projects a and b have a note each."""
    with contextlib.ExitStack() as stack, pytest.MonkeyPatch.context() as patch:

        def start(wait_seconds=60, **settings):
            patch.setattr(pool, "WAIT_SECONDS", wait_seconds)
            patch.setattr(pool, "SETTINGS", pool.SETTINGS | settings)
            ours, other = (stack.enter_context(Daemon(dsn, tmp_path / name)) for name in "12")
            for project in "ab":
                assert post(ours, project, "memories", NOTE).is_success
            return ours, other

        yield start


def post(daemon, project, route, body):
    return daemon.http.post(f"/v1/projects/{project}/{route}", json=body)


def assert_works(daemon, project):
    assert post(daemon, project, "memories", NOTE).is_success
    assert post(daemon, project, "search", {"query": "gateway"}).json()["hits"]


def test_writes_behind_a_frozen_one_hold_one_connection_and_stall_no_reader(pair, dsn):
    ours, other = pair(lock_timeout="0")
    with ThreadPoolExecutor(20) as threads:
        with frozen(other, "a"):
            writes = [threads.submit(post, ours, "a", "memories", NOTE) for _ in range(20)]
            wait_until(lambda: fetch_value(dsn, WAITING))
            assert_works(ours, "b")
            assert "gateway" in post(ours, "a", "hooks", START).json()["text"]
            for event in ("prompt", "read", "edit", "end"):
                hook = {"event": event, "session": event, "prompt": "gateway drops calls", "paths": ["a.py"]}
                assert post(ours, "a", "hooks", hook).is_success
            assert fetch_value(dsn, WAITING) == 1
        assert all(write.result().is_success for write in writes)


def test_writes_behind_a_frozen_one_get_a_503_that_says_why(pair):
    ours, other = pair(wait_seconds=2, lock_timeout="500ms")
    with frozen(other, "a"), ThreadPoolExecutor(10) as threads:
        replies = list(threads.map(lambda _: post(ours, "a", "memories", NOTE), range(10)))
        imported = ours.http.post("/v1/projects/a/import", content=json.dumps(NOTE))
    for reply in (*replies, imported):
        assert reply.status_code == 503 and "nother write to" in reply.json()["detail"]
    assert_works(ours, "a")


def test_hooks_that_wait_for_a_row_leave_connections_for_other_projects(pair, dsn):
    ours, other = pair(lock_timeout="0")
    post(ours, "a", "hooks", START)
    with ThreadPoolExecutor(20) as threads, frozen(other, "a", "UPDATE sessions SET title = 'held'"):
        for _ in range(20):
            threads.submit(post, ours, "a", "hooks", START)
        wait_until(lambda: fetch_value(dsn, WAITING) >= pool.PROJECT_CONNECTIONS)
        assert_works(ours, "b")
        assert fetch_value(dsn, WAITING) == pool.PROJECT_CONNECTIONS


def test_a_frozen_writer_loses_its_lock(pair):
    ours, other = pair(lock_timeout="0", idle_in_transaction_session_timeout="2s")
    with frozen(other, "a"):
        assert_works(ours, "a")


def test_an_abandoned_request_gives_up_its_connection(pair, dsn):
    ours, other = pair(lock_timeout="0", idle_in_transaction_session_timeout="0")
    body = json.dumps(NOTE | {"title": "Abandoned"})
    head = f"Host: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json"
    request = f"POST /v1/projects/a/memories HTTP/1.1\r\n{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    with frozen(other, "a"):
        with socket.create_connection(("127.0.0.1", urlsplit(ours.url).port)) as client:
            client.sendall(request.encode())
            wait_until(lambda: fetch_value(dsn, WAITING))
        wait_until(lambda: not fetch_value(dsn, WAITING), 30)
    assert_works(ours, "a")
    assert "Abandoned" not in ours.http.get("/v1/projects/a/memories").text
    assert 'status="499"' in ours.http.get("/metrics").text


def test_statements_and_the_pool_have_deadlines(pair):
    ours, _ = pair(wait_seconds=1, statement_timeout="2s")
    with pytest.raises(asyncpg.QueryCanceledError):
        ours.sql("SELECT pg_sleep(30)")

    async def exhaust():
        async with contextlib.AsyncExitStack() as held:
            for _ in range(pool.CONNECTIONS):
                await held.enter_async_context(ours.services.pool.acquire())
            return await asyncio.to_thread(post, ours, "b", "search", {"query": "gateway"})

    reply = ours.run(exhaust())
    assert reply.status_code == 503 and "for a connection" in reply.json()["detail"]
    assert_works(ours, "b")
