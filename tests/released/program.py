"""A user's program, written against the release: its commands, tools, hooks and Python client.

It runs on the released code and on today's, so it uses nothing newer. Do not adapt it to a change: if it
fails, users' programs fail too. It makes the repository `shop` in the current folder, fills CORTEX_PROJECT,
and leaves the JSON that it was given in `replies.json`.
"""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path

from cortex_memory.cli.app import run
from cortex_memory.client.api import Cortex
from cortex_memory.protocol.errors import Invalid, NotFound
from tests.repos import Repo
from tests.shims import Shim
from tests.transcripts import ClaudeLog

PAY = "def charge(order):\n    return gateway.charge(order.total, key=order.id, retries=3)\n"
WHY = "The gateway drops calls, für Café 数据."
RULE = "Keep amounts in cents"
replies = {}


def cortex(*arguments):
    """What a command prints. It runs in this process, as forty starts would take a minute."""
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(output):
        try:
            run(list(map(str, arguments)))
        except SystemExit as end:
            assert not end.code, f"cortex {arguments}: {end.code}"
    output.seek(0)
    return output.read()


def as_json(command, *arguments):
    reply = replies[f"cortex {command} --json"] = json.loads(cortex(*command.split(), *arguments, "--json"))
    return reply


def hook(event, **fields):
    event = {"hook_event_name": event, "session_id": "second", "cwd": str(Path.cwd()), **fields}
    command = [sys.executable, "-m", "cortex_memory.cli", "hook"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True)
    return done.stdout, done.stderr


def use_commands(repo, log):
    change = as_json("register", "--why", WHY, "--risk", "Billed twice", "--decision", "Three tries")
    assert (change["sha"], change["why"], change["files"]) == (repo.head, WHY, ["pay.py"])
    note = as_json("remember", "Ports clash in CI", "--path", "pay.py")
    as_json("edit", note["id"], "--body", "Tab\t, line\n and \\N", "--tag", "ci")
    as_json("relate", change["id"], note["id"], "--type", "implements")
    as_json("forget", as_json("remember", "A mistaken note")["id"], "--reason", "Wrong")
    as_json("purge", as_json("remember", "A note that nobody should have written")["id"], "--yes")
    as_json("fact", "billing", "runs on", "Python 3.9", "--at", "2020-01-01")
    as_json("fact", "billing", "runs on", "Python 3.12", "--at", "2024-01-01")
    as_json("commitments add", "Rotate the keys", "--due", "2024-03-02")
    as_json("focus", "Refunds")
    cortex("entities", "merge", "billing", "invoicing")
    cortex("helpful", note["id"])
    cortex("import", "transcripts", log.path)
    cortex("sync")

    assert change["id"] in [
        hit["id"] for hit in as_json("search", "gateway drops", "--path", "pay.py")["hits"]
    ]
    assert as_json("show", repo.head[:7])["id"] == change["id"]
    assert change["id"] in json.dumps(as_json("why", "pay.py:2"))
    assert change["id"] in as_json("brief", "pay.py")["text"]
    assert change["id"] in json.dumps(as_json("review", "HEAD~1..HEAD", "--check"))
    assert "Python 3.12" in json.dumps(as_json("ask", "What does billing run on?"))
    assert "Python 3.9" in json.dumps(as_json("timeline", "invoicing"))
    as_json("recent", "--kind", "change")
    as_json("links", note["id"])
    as_json("reflect", "--dry-run")
    status = as_json("status")
    for local in ("pid", "store"):  # given only for a daemon that was started from this home
        status.pop(local, None)
    for listing in ("conflicts", "audit", "commitments list", "entities list", "projects list"):
        as_json(listing)
    assert WHY in [json.loads(line).get("body") for line in cortex("export").splitlines()]


def use_tools(repo):
    with Shim(repo.path, "--tools", "facts,commitments,curate") as shim:
        shim.call("register_change", what="Retry dropped charges", sha=repo.head)
        shim.call("add_knowledge", title="Wrap gateway errors", category="pattern", key="wrap", tags=["pay"])
        shim.call("add_decision", title=RULE, choice="Integers", alternatives=["Floats"], paths=["pay.py"])
        shim.call("upsert_feature", key="refunds", title="Refunds", status="blocked", remaining=["Tests"])
        shim.call("add_fact", subject="Ann", predicate="owns", object="billing")
        shim.call("add_commitment", title="Drop the old client")
        assert RULE in shim.call("search_knowledge", query="amounts in cents", limit=3)
        assert RULE in shim.call("get_project_context", paths=["pay.py"], budget=2000)
        assert "Retry dropped charges" in shim.call("get_recent_changes")
        assert "Wrap gateway errors" in shim.call("get_patterns", query="wrap gateway errors")
        assert "blocked" in shim.call("check_feature_exists", query="refunds")
        assert WHY in shim.call("recall", ref=repo.head)
        assert "contents" in shim.request(
            "resources/read", uri=f"cortex://context/{os.environ['CORTEX_PROJECT']}"
        )
        assert "messages" in shim.request(
            "prompts/get", name="analyze-impact", arguments={"change": "pay.py"}
        )
        left = shim.request("prompts/get", name="whats-left-for-feature", arguments={"feature": "refunds"})
        assert "messages" in left


def use_python():
    with Cortex(os.environ["CORTEX_PROJECT"]) as client:
        change = client.register_change(repository="shop", sha="9f2c41d0", what="Cache prices", why="Slow")
        old = client.write("decision", title="Queue jobs in Redis")
        new = client.write_or_spool(
            "decision", title="Queue jobs in Postgres", supersedes=old.id, pinned=True
        )
        assert (
            client.import_lines(b'{"kind": "knowledge", "key": "utc", "title": "Logs use UTC"}\n').stored == 1
        )
        assert client.memory(old.id).status == "superseded" and "Slow" in client.memory(change.id).text
        assert change.id in [event.id for event in client.events(0)]
        found = {
            "memory": client.memory(change.id),
            "memories": client.memories(kind=["decision"], limit=5),
            "search": client.search("queue jobs", limit=3),
            "context": client.context("queue jobs", budget=500),
            "status": client.status(),
        }
        assert found["search"].hits[0].id == new.id and new.id in found["context"].text
        replies.update({f"Cortex.{name}": reply.model_dump(mode="json") for name, reply in found.items()})
        with contextlib.suppress(NotFound):
            raise AssertionError(client.memory("m_00000000000"))
        with contextlib.suppress(Invalid):
            raise AssertionError(client.write("decision"))
    return new.id


def use_hooks(pinned, log):
    said, complaint = hook("SessionStart", source="startup")
    assert pinned in json.loads(said)["hookSpecificOutput"]["additionalContext"], complaint
    # What these say may change, down to nothing. That they are understood may not.
    for event, fields in {
        "SubagentStart": {"agent_type": "Explore"},
        "UserPromptSubmit": {"prompt": "Why do we retry dropped charges?"},
        "PostToolUse": {"tool_name": "Edit", "tool_input": {"file_path": "pay.py"}},
        "PreCompact": {"transcript_path": str(log.path)},
        "Stop": {},
        "SessionEnd": {},
    }.items():
        said, complaint = hook(event, **fields)
        assert not complaint and "systemMessage" not in said, (event, said, complaint)


def conversation(top):
    log = ClaudeLog(top / "first.jsonl", top / "shop", session="first")
    if not log.path.exists():
        log.turn("Make charges retry", "Charges now retry three times.")
        log.call("Edit", file_path="pay.py")
    return log


def main():
    top = Path.cwd()
    repo = Repo(top / "shop")
    repo.commit("Charge cards", {"charge.py": "def charge(order):\n    return gateway.charge(order.total)\n"})
    repo.git("mv", "charge.py", "pay.py")
    repo.commit("Rename the module")
    repo.commit("Retry failed charges", {"pay.py": PAY})
    os.chdir(repo.path)
    cortex("init", "--client", "all")
    use_commands(repo, conversation(top))
    use_tools(repo)
    use_hooks(use_python(), conversation(top))
    (top / "replies.json").write_text(json.dumps(replies, indent=1))


def spool():
    """Writes for a daemon that is away: a note, a change and a hook's checkpoint."""
    with Cortex(os.environ["CORTEX_PROJECT"]) as client:
        assert not client.write_or_spool("knowledge", key="spooled", title="Written during an outage")
        assert not client.write_or_spool("change", repository="shop", sha="5b001ed", what="Made in an outage")
    log = conversation(Path.cwd())
    os.chdir("shop")
    hook("PreCompact", session_id="spooled", transcript_path=str(log.path))


if __name__ == "__main__":
    spool() if sys.argv[1:] == ["spool"] else main()
