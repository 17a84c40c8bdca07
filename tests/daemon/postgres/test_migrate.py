import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from cortex_memory.daemon.postgres import migrate
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.protocol.errors import CortexError, Invalid, Unavailable
from tests.servers import fetch_value, free_port

APPLIED = "SELECT array_agg(name ORDER BY name) FROM cortex_migrations"
KEYS_WITHOUT_THE_PROJECT = """
SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
WHERE contype = 'f' AND connamespace = 'public'::regnamespace
AND pg_get_constraintdef(oid) !~ 'KEY .project_id'
UNION ALL
SELECT tablename || ' ' || indexdef FROM pg_indexes
WHERE schemaname = 'public' AND indexdef ~ 'UNIQUE' AND indexdef !~ 'btree .project_id'
UNION ALL
SELECT tablename || ' has no key' FROM pg_tables WHERE schemaname = 'public'
AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = tablename::regclass AND indisunique)
"""
# Small, and read by every node: under Citus these are not distributed.
SHARED_TABLES = {"projects", "cortex_migrations", "tokens", "sign_ins", "model_usage"}


def upgrade(dsn, only=None):
    async def run():
        async with connect(dsn) as db:
            await migrate.migrate(db, only)

    asyncio.run(run())


def test_every_key_starts_with_the_project(daemon):
    tables = {row[0].split()[0]: row[0] for row in daemon.sql(KEYS_WITHOUT_THE_PROJECT)}
    assert "projects" in tables
    assert {table: key for table, key in tables.items() if table not in SHARED_TABLES} == {}


def test_backups_know_every_table_and_function(daemon):
    ours = """
    SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind NOT IN ('i', 'S')
    UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
    AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
    """
    names = migrate.migrations()
    known = {"cortex_migrations", *migrate.created("TABLE", names), *migrate.created("FUNCTION", names)}
    assert {row[0] for row in daemon.sql(ours)} == known


def test_daemons_that_upgrade_together_do_it_once(dsn):
    upgrade(dsn, only=list(migrate.migrations())[:1])
    fetch_value(dsn, "INSERT INTO projects (name) VALUES ('shop')")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(upgrade, [dsn] * 4))
    assert fetch_value(dsn, APPLIED) == list(migrate.migrations())
    assert fetch_value(dsn, "SELECT name FROM projects") == "shop"


def test_a_newer_schema_is_refused_untouched(dsn):
    first = next(iter(migrate.migrations()))
    upgrade(dsn, only=[first])
    fetch_value(dsn, "INSERT INTO cortex_migrations VALUES ('9999_future.sql')")
    with pytest.raises(CortexError, match=r"newer Cortex.*9999_future.*Upgrade"):
        upgrade(dsn)
    assert fetch_value(dsn, APPLIED) == [first, "9999_future.sql"]


def test_missing_rights_are_explained_and_the_advice_works(dsn):
    role, parts = f"cortex_test_{uuid.uuid4().hex[:12]}", urlsplit(dsn)
    limited = f"postgresql://{role}:x@{parts.netloc.rpartition('@')[2]}{parts.path}?{parts.query}"
    fetch_value(dsn, f"CREATE ROLE {role} LOGIN PASSWORD 'x'")
    try:
        with pytest.raises(CortexError, match="superuser run `CREATE EXTENSION vector`"):
            upgrade(limited)
        fetch_value(dsn, "CREATE EXTENSION vector")
        with pytest.raises(CortexError, match="owned by the role"):
            upgrade(limited)
        fetch_value(dsn, f"ALTER DATABASE {parts.path[1:]} OWNER TO {role}")
        upgrade(limited)
    finally:
        fetch_value(dsn, f"REASSIGN OWNED BY {role} TO CURRENT_USER")
        fetch_value(dsn, f"DROP ROLE {role}")


def test_another_programs_table_is_left_alone(dsn):
    fetch_value(dsn, "CREATE TABLE events AS SELECT 'theirs' AS owner")
    with pytest.raises(CortexError, match=r"events.*database of its own"):
        upgrade(dsn)
    assert fetch_value(dsn, "SELECT owner FROM events") == "theirs"


@pytest.mark.parametrize(
    ("form", "error"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/cortex", Unavailable),
        ("postgresql://me:hunter2/@127.0.0.1:{port}/cortex", Invalid),
        ("host=127.0.0.1 port={port} password=hunter2", Invalid),
    ],
)
def test_a_bad_dsn_is_explained_without_its_password(form, error):
    with pytest.raises(error, match="DSN") as caught:
        upgrade(form.format(port=free_port()))
    assert "hunter2" not in str(caught.value)
