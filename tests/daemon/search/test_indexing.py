"""What Postgres holds for search: how it is filled in, and that a search reads a bounded part of it."""

import asyncio
import hashlib
import json
import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from cortex_memory.daemon.postgres import archive, migrate
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.daemon.search import candidates, indexing, nearest, pipeline
from cortex_memory.protocol.curation import PurgeIn
from cortex_memory.protocol.errors import CortexError
from tests.daemons import Daemon, settle
from tests.servers import fetch_value, wait_until

ROWS_READ = """
SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
    + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)
"""
OTHERS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)
CLUSTERS = "SELECT indexrelname, idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE '%_near_%'"
# What 0015 added, so that a store can be put back as it was before.
DOWNGRADE = """
DROP TABLE index_rows, term_counts, vector_signs; DROP INDEX memories_by_successor, memories_facts;
ALTER TABLE passages ADD vector_seq bigint;
ALTER TABLE recall_state ADD vector_seq bigint, DROP unfilled, DROP counted, DROP counted_to,
    DROP count_began, DROP centre, DROP centre_model, DROP tune_after;
DELETE FROM cortex_migrations WHERE name = '0015_search.sql'
"""


def sha(n):
    return hashlib.sha1(str(n).encode()).hexdigest()


def commits(cortex, count, start=0, what="tune part{n} of the {subject}"):
    chance = random.Random(start)
    lines = [
        {
            "kind": "change",
            "repository": "r",
            "sha": sha(n),
            "what": what.format(n=n, subject=chance.choice(["parser", "socket", "cache", "pager"])),
            "files": [f"src/file{chance.randrange(50)}.c", "CHANGES"],
            "at": (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=n)).isoformat(),
            "origin": "import",
        }
        for n in range(start, start + count)
    ]
    assert cortex.import_lines("\n".join(map(json.dumps, lines)).encode()).stored == count


def titles(cortex, query, **fields):
    return [hit.title for hit in cortex.search(query, **fields).hits]


def on(dsn, work):
    async def run():
        async with connect(dsn) as db:
            return await work(db)

    return asyncio.run(run())


def test_an_earlier_store_answers_while_it_is_filled_and_says_so(dsn, tmp_path, monkeypatch):
    with Daemon(dsn, tmp_path) as daemon, daemon.client("p") as cortex:
        cortex.write("knowledge", title="The car broke", at="2001-01-01")
        commits(cortex, 60)
        settle(cortex)
        before = titles(cortex, "parser part7", paths=["src/file3.c"])
    on(dsn, lambda db: db.execute(DOWNGRADE))

    slices, fill = asyncio.Semaphore(0), indexing._fill

    async def when_allowed(*arguments):
        await slices.acquire()
        await fill(*arguments)

    async def allow(count):
        for _ in range(count):
            slices.release()

    monkeypatch.setattr(indexing, "_fill", when_allowed)
    monkeypatch.setattr(indexing, "FILLED", 20)
    monkeypatch.setattr(indexing, "FILLED_FOR_A_SEARCH", 5)
    with Daemon(dsn, tmp_path) as daemon, daemon.client("p") as cortex:
        assert (cortex.status().unindexed, cortex.status().pending > 0) == (61, True)
        found = cortex.search("which car broke?")
        assert (found.hits[0].title, found.notices) == ("The car broke", [pipeline.STILL_FILLING])
        assert cortex.search(sha(3)[:8]).hits[0].sha == sha(3)
        cortex.write("knowledge", title="Written meanwhile")
        assert titles(cortex, "meanwhile")[0] == "Written meanwhile"
        daemon.run(allow(1))
        wait_until(lambda: cortex.status().unindexed == 41)
        daemon.run(allow(10))
        settle(cortex)
        assert (cortex.status().unindexed, cortex.search("car").notices) == (0, [])
        assert titles(cortex, "automobile")[0] == "The car broke"
        assert titles(cortex, "parser part7", paths=["src/file3.c"]) == before
        assert "The car broke" not in daemon.embedder.seen  # its vector was kept


def test_a_memory_that_is_used_before_the_filling_reaches_it_keeps_its_meaning(dsn, tmp_path, monkeypatch):
    with Daemon(dsn, tmp_path) as daemon, daemon.client("p") as cortex:
        car = cortex.write("knowledge", title="The car broke", at="2001-01-01")
        cortex.write("knowledge", title="Mind the gap", paths=["lib/old.c"], at="2001-01-01")
        commits(cortex, 10)
        settle(cortex)
    on(dsn, lambda db: db.execute(DOWNGRADE))

    may_fill, fill = asyncio.Event(), indexing._fill

    async def when_allowed(*arguments):
        await may_fill.wait()
        await fill(*arguments)

    async def allow():
        may_fill.set()

    async def search_under_the_write_lock(db):
        async with db.transaction():
            await db.execute("SELECT FROM projects FOR NO KEY UPDATE")
            return titles(cortex, "", paths=["lib/old.c"])

    monkeypatch.setattr(indexing, "_fill", when_allowed)
    monkeypatch.setattr(indexing, "FILLED_FOR_A_SEARCH", 2)
    with Daemon(dsn, tmp_path) as daemon, daemon.client("p") as cortex:
        assert on(dsn, search_under_the_write_lock) == ["Mind the gap"]
        cortex.act("pin", car.id, pinned=True)
        daemon.run(allow())
        settle(cortex)
        assert titles(cortex, "automobile")[0] == "The car broke"


def test_a_migration_gives_up_on_a_table_that_is_held(dsn, monkeypatch):
    async def migrate_beside_a_reader(reader):
        await migrate.migrate(reader)
        await reader.execute(DOWNGRADE)
        async with reader.transaction(), connect(dsn) as db:
            await reader.execute("SELECT FROM passages")
            await migrate.migrate(db)

    monkeypatch.setattr(migrate, "TABLE_WAIT", "100ms")
    with pytest.raises(CortexError, match="another session holds its tables"):
        on(dsn, migrate_beside_a_reader)


@pytest.mark.parametrize("analysed", [0, 5, 600])
def test_a_project_that_the_statistics_have_not_seen_is_not_read_over_and_over(dsn, tmp_path, analysed):
    def rows_read():
        wait_until(lambda: not fetch_value(dsn, OTHERS))  # a backend reports as it ends
        return fetch_value(dsn, ROWS_READ)

    def use(cortex, daemon):
        for n in range(8):  # Postgres plans a statement anew after five runs
            assert cortex.search(f"part{n} of the parser", paths=[f"src/file{n}.c"]).hits
            assert cortex.context(f"part{n} of the parser", paths=[f"src/file{n}.c"]).shown
            cortex.register_change(repository="r", sha=sha(n), what=f"Reworded part{n}")
            cortex.write("fact", subject="parser", predicate="lives in", object=f"file{n}")

    with Daemon(dsn, tmp_path, embed_model="none") as daemon, daemon.client("first") as cortex:
        for table in migrate.created("TABLE", migrate.migrations()):
            daemon.sql(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")
        if analysed:
            commits(cortex, analysed)
            settle(cortex)
            on(dsn, lambda db: db.execute("ANALYZE"))
    size, before = 1500, rows_read()
    with Daemon(dsn, tmp_path, embed_model="none") as daemon, daemon.client("second") as cortex:
        for start, end in pairwise([0, 1, 100, 300, size]):  # so plans are first made for a single row
            commits(cortex, end - start, start)
            settle(cortex)
        use(cortex, daemon)
    # One bad plan reads the project once for each memory or candidate: hundreds of times its size.
    assert rows_read() - before < 120 * size


def test_common_terms_and_files_are_found_within_the_bounds(daemon, cortex, monkeypatch):
    for name, value in {"ROWS_FOR_TERMS": 30, "ROWS_FOR_FILES": 30, "NEWEST": 10, "PER_SOURCE": 10}.items():
        monkeypatch.setattr(candidates, name, value)
    commits(cortex, 100, what="walrus {n}")
    commits(cortex, 100, start=100, what="narwhal {n}")
    commits(cortex, 1, start=200, what="walrus meets narwhal")
    commits(cortex, 100, start=201, what="penguin {n}")
    settle(cortex)
    with monkeypatch.context() as patch:
        patch.setattr(daemon.embedder, "down", True)
        assert titles(cortex, "narwhal walrus")[0] == "walrus meets narwhal"
        assert titles(cortex, "penguin")[0] == "penguin 300"
        assert titles(cortex, "", paths=["CHANGES"])[0] == "penguin 300"
        assert titles(cortex, "walrus", until="2020-01-03")[0] == "walrus 47"


def test_a_common_term_tells_the_holders_of_a_rare_one_apart(daemon, cortex, monkeypatch):
    for name, value in {"ROWS_FOR_TERMS": 60, "NEWEST": 10, "PER_SOURCE": 10}.items():
        monkeypatch.setattr(candidates, name, value)
    commits(cortex, 1, what="walrus meets narwhal at the northern coast")
    commits(cortex, 40, start=1, what="walrus {n}")
    commits(cortex, 70, start=41, what="narwhal {n}")
    commits(cortex, 200, start=111, what="penguin {n}")
    settle(cortex)
    with monkeypatch.context() as patch:
        patch.setattr(daemon.embedder, "down", True)
        assert "walrus meets narwhal at the northern coast" in titles(cortex, "walrus narwhal")


@pytest.mark.parametrize("filters", [{}, {"kinds": ["knowledge"]}])
def test_a_long_memory_takes_one_place_among_the_nearest(cortex, filters):
    cortex.write("knowledge", title="Manual", body="\n\n".join(["car " * 190] * 70))
    cortex.write("knowledge", title="The car broke down today")
    settle(cortex)
    assert set(titles(cortex, "automobile", **filters)) == {"Manual", "The car broke down today"}


def test_the_meaning_of_a_late_passage_counts(cortex):
    cortex.write("knowledge", title="Diary", body="\n\n".join(["walrus " * 110] * 60 + ["car " * 190]))
    settle(cortex)
    assert cortex.search("automobile").hits[0].confidence != "weak"


def test_a_large_project_gets_an_ivfflat_index_of_its_own(dsn, tmp_path, monkeypatch):
    monkeypatch.setattr(nearest, "COMPARED", 50)
    monkeypatch.setattr(nearest, "LISTS", 4)

    def clusters():
        return dict(map(tuple, on(dsn, lambda db: db.fetch(CLUSTERS))))

    with Daemon(dsn, tmp_path) as daemon, daemon.client("large") as large, daemon.client("small") as small:
        for cortex in (large, small):
            cortex.write("knowledge", title="The car broke", at="2001-01-01")  # beyond the newest 50
        commits(large, 120)
        settle(large)
        settle(small)
        assert len(clusters()) == 1
        assert titles(large, "automobile")[0] == titles(small, "automobile")[0] == "The car broke"
        assert titles(large, "automobile", kinds=["knowledge"]) == ["The car broke"]
    wait_until(lambda: any(clusters().values()))

    on(dsn, lambda db: archive.dump(db, tmp_path / "backup.zip"))
    on(dsn, lambda db: archive.load(db, tmp_path / "backup.zip"))
    assert not clusters()
    with Daemon(dsn, tmp_path) as daemon:
        wait_until(clusters)
        with daemon.client("large") as large:
            settle(large)
        assert daemon.http.delete("/v1/projects/large").is_success
    with Daemon(dsn, tmp_path):
        wait_until(lambda: not clusters())


def test_words_that_revisions_brought_are_counted_in_the_end(daemon, cortex, monkeypatch):
    monkeypatch.setattr(indexing, "COUNTED", 2)
    cortex.write("knowledge", key="k", title="Walrus")
    settle(cortex)
    for n in range(10):
        cortex.write("knowledge", key="k", title=f"Kubernetes {n}")
        assert titles(cortex, "kubernetes") == [f"Kubernetes {n}"]
        settle(cortex)
    counts = "SELECT term, memories FROM term_counts JOIN projects USING (project_id) WHERE name = $1"
    counted = dict(map(tuple, daemon.sql(counts, cortex.project)))
    assert (counted["kubernet"], "walrus" in counted) == (1, False)


def test_a_purge_reaches_the_index_and_the_counts(daemon, cortex):
    holding = """
    SELECT (SELECT count(*) FROM index_rows WHERE project_id = p.project_id AND lexemes::text ~* 'zebul'),
        (SELECT count(*) FROM term_counts WHERE project_id = p.project_id AND term ~* 'zebul'),
        (SELECT count(centre) FROM recall_state WHERE project_id = p.project_id)
    FROM projects p WHERE name = $1
    """
    secret = cortex.write("knowledge", title="Zebulon holds the keys", paths=["zebulon/keys.txt"])
    settle(cortex)
    assert all(daemon.sql(holding, cortex.project)[0])
    cortex.purge(PurgeIn(ids=[secret.id], dry_run=False))
    assert not any(daemon.sql(holding, cortex.project)[0])


@pytest.mark.parametrize("path", ["it's/a b.py", "back\\slash.py", "a:*&!(b)|c", "é/ü.py"])
def test_no_character_of_a_path_or_a_filter_is_syntax(cortex, path):
    stored = cortex.write("knowledge", title="Odd", paths=[path], agent=path)
    assert titles(cortex, "", paths=[path]) == ["Odd"]
    assert titles(cortex, "odd", under=stored.paths[0], agent=path) == ["Odd"]


def test_a_memory_with_more_lexemes_than_a_tsvector_holds_is_stored_and_found(cortex):
    paths = ["/".join(f"d{n}x{depth}" for depth in range(20)) for n in range(1200)]
    cortex.write("knowledge", title="Moved every walrus", paths=paths)
    assert titles(cortex, "walrus", under="d1199x0") == ["Moved every walrus"]


def test_symbols_that_arrive_by_import_are_searched(daemon, cortex):
    anchors = [{"type": "symbol", "value": "charge_card"}]
    cortex.register_change(repository="r", sha=sha(1), what="Retry", anchors=anchors)
    with daemon.client() as copy:
        for line in cortex.request("GET", "/export").content.splitlines():
            copy.import_lines(line)
        assert titles(copy, "charge_card") == titles(cortex, "charge_card") == ["Retry"]
        assert copy.search("charge_card", explain=True).hits[0].signals["anchors"] > 0
