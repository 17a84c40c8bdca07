"""A project with rows in every table that an export carries."""

import json

from cortex_memory.daemon.features.transfer.tables import CARRIED


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def export(cortex):
    return cortex.request("GET", "/export").content


def fill(cortex):
    anchors = [{"type": "path", "value": "pay.py", "detail": "b10b"}, {"type": "symbol", "value": "charge"}]
    fields = {"repository": "shop", "sha": "abc1234", "files": ["pay.py", "api.py"], "diff": "+retry\n"}
    change = cortex.register_change(**fields, what="Retry", why="Calls drop", anchors=anchors, risks=["Slow"])
    cortex.register_change(**fields, what="Retry twice", why="The gateway drops calls \u2028 für Café")
    old = cortex.write("decision", key="queue", title="Use Redis", choice="Redis", alternatives=["SQS"])
    new = cortex.write("decision", key="queue", title="Use Postgres", supersedes=old.id, pinned=True)
    cortex.write("knowledge", title="Ports clash", category="gotcha", tags=["ci"], author="Ann")
    cortex.write("feature", key="refunds", title="Refunds", status="blocked", remaining=["Tests"])
    cortex.write("fact", subject="Ann", predicate="owns", object="billing")
    cortex.write("commitment", title="Rotate the keys", due="2030-01-02")
    talk = [{"key": "1", "role": "user", "text": "Hello"}, {"key": "2", "role": "assistant", "text": "Hi"}]
    cortex.post("/sessions/s1/messages", {"messages": talk}, dict)
    shown = {"subagent": "", "event": "prompt", "subject": "", "text": "A note", "tokens": 2, "shown": []}
    shown |= {"settled": [], "compacted": False, "at": "2026-03-02T00:00:00Z"}
    unread = {"start": 0, "length": 5, "reason": "It only thought.", "retry_at": shown["at"]}
    finding = {"kind": "undoes-fix", "memory_id": change.id, "path": "pay.py", "line": 3, "base": "abc1235"}
    finding |= {"at": shown["at"], "reminded": True, "taken_back": False, "wrong": False}
    others = lines(
        {"record": "finding", "session_id": "s1", **finding},
        {"record": "injection", "session_id": "s1", "n": 1, **shown},
        {"record": "link", "source": change.id, "target": new.id, "type": "implements"},
        {"record": "alias", "type": "path", "alias": "billing.py", "value": "pay.py"},
        {"record": "use", "memory_id": new.id, "hour": shown["at"], "reader": "ann", "helpful": True},
        {
            "record": "document_source",
            "memory_id": old.id,
            "on_main": True,
            "clone": "c1",
            "with_manual": False,
        },
        {"record": "tombstone", "digest": "0" * 64},
        {"record": "offer", "memory_id": old.id, "type": "pin", "author": "Bob", "at": shown["at"]},
        {"record": "reading", "memory_id": change.id, "characters": 5},
        {"record": "unread_part", "memory_id": change.id, **unread},
    )
    assert not cortex.import_lines(others).refused
    return change, old, new


def rows(daemon, project):
    """Every carried row of a project, by table, without what only its own store gives meaning."""
    query = """
        SELECT (to_jsonb(t) - 'project_id' - 'seq' - 'first_seq')::text FROM {} t
        WHERE project_id = (SELECT project_id FROM projects WHERE name = $1) ORDER BY 1
    """
    names = ["memories", *(table.name for table in CARRIED.values())]
    return {name: [row[0] for row in daemon.sql(query.format(name), project)] for name in names}


def tables_holding(daemon, word):
    """Asks the catalogue, so that a table added later is covered too. The planner's samples count as one."""
    tables = [row[0] for row in daemon.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
    query = "SELECT FROM {} t WHERE t::text ILIKE $1 LIMIT 1"
    return {name for name in [*tables, "pg_stats"] if daemon.sql(query.format(name), f"%{word}%")}
