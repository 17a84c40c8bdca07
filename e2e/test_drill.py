import itertools
import json
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.drill.faults import Site
from e2e.drill.users import PROJECT, Users
from tests.servers import fetch_value, wait_until

WRITERS = 16
PATIENCE = 300


@pytest.mark.timeout(4 * 3600)
@pytest.mark.parametrize(("writes", "faults"), [(400, 8), pytest.param(100_000, 200, marks=pytest.mark.full)])
def test_nothing_is_lost_or_doubled(tmp_path, writes, faults):
    with Site() as site, ThreadPoolExecutor(WRITERS + 1) as threads:
        site.open(tmp_path, megabytes=768 + writes // 200)
        users, started = Users(site), time.monotonic()
        try:
            subscriber = threads.submit(users.subscribe)
            writers = [threads.submit(users.write, number) for number in range(WRITERS)]
            break_things(site, users, writers, faults, between=math.ceil(writes / faults))
            users.enough.set()
            for writer in writers:
                writer.result(PATIENCE)
            check_store(site, users)
            check_events(site, users, subscriber)
        finally:
            users.enough.set()
            users.over.set()
    assert len(users.acknowledged) >= writes
    if site.own_disk:  # a full disk has an error of its own, which a file size limit lacks
        assert set(users.refusals) == {"unavailable"}, "clients spool a write only on this error"
    single = len(list(filter(None, users.acknowledged.values())))
    print(
        f"\n{len(users.acknowledged)} writes ({single} single), {faults} faults, "
        f"{users.refusals.total()} retries, "
        f"{len(users.heard)} events, {time.monotonic() - started:.0f} s, own disk: {site.own_disk}"
    )


def break_things(site, users, writers, count, between):
    """Every kind of fault in each round, in a seeded order. Writes must go on during or after each."""

    def more_writes():
        goal = len(users.acknowledged) + between
        wait_until(lambda: len(users.acknowledged) >= goal or any(w.done() for w in writers), PATIENCE)
        for writer in writers:
            assert not writer.done(), writer.exception()

    kinds, seeded = site.faults(), random.Random(7)
    rounds = (fault for _ in itertools.count() for fault in seeded.sample(kinds, len(kinds)))
    more_writes()
    for number, fault in enumerate(itertools.islice(rounds, count), 1):
        print(f"{time.strftime('%X')} fault {number}, {fault.__name__}, at {len(users.acknowledged)} writes")
        with fault():
            more_writes()


def check_store(site, users):
    query = "SELECT json_object_agg(id, title) FROM memories WHERE revision = 1"
    stored = json.loads(fetch_value(site.dsn, query))
    assert sorted(stored.values()) == sorted(users.acknowledged)
    assert all(stored[id] == title for title, id in users.acknowledged.items() if id)
    wait_until(
        lambda: not fetch_value(site.dsn, "SELECT count(*) FROM passages WHERE vector IS NULL"), PATIENCE
    )
    for home in site.homes:
        with home.client(PROJECT) as cortex:
            assert cortex.status().memories == len(users.acknowledged)
            for id, title in random.Random(7).sample(sorted(stored.items()), 20):
                assert id in [hit.id for hit in cortex.search(title).hits]


def check_events(site, users, subscriber):
    with site.homes[0].client(PROJECT) as cortex:
        users.write_once(cortex, "the last", change=True)
        feed = [(event.seq, event.what) for event in cortex.events()]
    assert sorted(title for _, title in feed) == sorted(users.changes)
    wait_until(lambda: feed[-1] in users.heard[-1:] or (subscriber.done() and subscriber.result()), PATIENCE)
    assert users.heard == feed
