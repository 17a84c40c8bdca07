"""Seeded damage to good input: our parsers give a result or a clear refusal, and never crash or hang."""

import io
import json
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cortex_memory.client.git.patches import read_patches
from cortex_memory.client.importers import claude_memory, jsonl, mcp_memory
from cortex_memory.client.importers.documents.notes import parse
from cortex_memory.client.importers.jsonl import Report
from cortex_memory.daemon.text import citations, dates
from cortex_memory.protocol.conversations import Citation, MessagesIn
from cortex_memory.protocol.errors import Invalid
from e2e.fuzzing.damage import damaged_lines, damaged_texts
from e2e.fuzzing.targets import TARGETS
from tests import servers, transcripts
from tests.daemons import Daemon, database
from tests.filling import export, fill, lines
from tests.repos import Repo


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("rounds", [1, pytest.param(20, marks=pytest.mark.full)])
@pytest.mark.parametrize("target", TARGETS)
def test_a_parser_stays_within_its_time_and_memory(target, rounds):
    command = [sys.executable, "-m", "e2e.fuzzing.capped", target, str(rounds)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def cortex(tmp_path):
    with servers.postgres() as admin, database(admin) as dsn, Daemon(dsn, tmp_path) as daemon:
        client = daemon.client()
        yield client
        client.close()


def test_a_damaged_export_is_stored_or_refused_and_the_project_still_reads(cortex):
    fill(cortex)
    records = [json.loads(line) for line in export(cortex).splitlines()]
    result = cortex.import_lines(damaged_lines(records, 1500))
    assert result.stored and result.stored + len(result.refused) == 1500
    note = cortex.write("knowledge", title="Zeppelins need mooring")
    assert cortex.search("zeppelins").hits[0].id == note.id and note.id in cortex.context().shown
    for memory in cortex.memories(history=True, limit=500).memories:
        cortex.request("GET", f"/memories/{memory.id}/revisions")
    assert not cortex.import_lines(export(cortex)).refused


@pytest.mark.parametrize("read", [jsonl.lines, mcp_memory.lines])
def test_damaged_import_files(read):
    records = [
        {"type": "entity", "name": "Ann", "entityType": "person", "observations": ["Speaks Basque"]},
        {"type": "relation", "from": "Ann", "to": "Acme", "relationType": "works_at"},
        {"kind": "commitment", "title": "Ship", "at": "2026-03-02 09:30", "due": "2026-03-03"},
    ]
    nested = [b'{"tags":' + b"[" * depth + b"]" * depth + b"}" for depth in range(100, 20_000, 100)]
    file = damaged_lines(records, 1000) + "".join(damaged_texts(lines(*records).decode())).encode()
    report = Report()
    assert list(read(io.BytesIO(b"\n".join([file, *nested])), report)) and report.refused


CLAUDE = {
    "sessionId": "s",
    "uuid": "u",
    "cwd": "/shop",
    "timestamp": "2026-03-02T00:00:00Z",
    "gitBranch": "main",
}
BLOCKS = [
    {"type": "text", "text": "Retry"},
    {"type": "tool_use", "id": "c", "name": "Edit", "input": {"file_path": "/shop/pay.py"}},
    {"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "Done"}]},
]
ITEMS = [
    {"type": "message", "id": "i", "role": "user", "content": [{"text": "Retry"}]},
    {"type": "function_call", "name": "shell", "call_id": "c", "arguments": "*** Update File: pay.py"},
    {"type": "function_call_output", "call_id": "c", "output": "Exit code: 1"},
]
LOGS = {
    "claude": [CLAUDE | {"type": "user", "message": {"content": [block]}} for block in BLOCKS],
    "codex": [
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop"}},
        *({"type": "response_item", "timestamp": CLAUDE["timestamp"], "payload": item} for item in ITEMS),
    ],
}
for name in ("codex-code-mode", "copilot", "gemini"):
    LOGS[name] = list(map(json.loads, (transcripts.LOGS / f"{name}.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize("records", LOGS.values(), ids=list(LOGS))
def test_a_damaged_transcript_line_never_costs_its_batch(tmp_path, records):
    (tmp_path / "log.jsonl").write_bytes(lines(*records) + damaged_lines(records, 3000))
    batches = [
        MessagesIn(**batch) for batch in transcripts.open_log(tmp_path / "log.jsonl").batches([tmp_path])
    ]
    assert sum(len(batch.messages) for batch in batches) > 10


def test_damaged_notes_and_documents():
    good = '---\nname: "tabs"\ndescription: >\n  Use tabs\n---\n# Tabs\n## Context\nWhy\n## Decision\nTabs\n'
    floods = (odd * 50_000 for odd in ("\n", " ", "---\n", "name:\n ", "# ", "> ", "- ["))
    for text in [*damaged_texts(good), *(f"---\n{flood}\n---\n{flood}" for flood in floods)]:
        assert claude_memory.note("tabs.md", text)["title"]
        assert all(note.title for note in parse("adr/1.md", text.replace("\r", "\n")).notes)


def test_damaged_citations_and_dates():
    good = "Revert 1a2b3c4d (#12) of 3 weeks ago, on March 2, 2026, in the last 10 days or 2026-02-30"
    for text in [*damaged_texts(good), "#1" * 100_000, "a" * 200_000]:
        assert len(citations.citations(text, text)) <= citations.MOST_CITATIONS
        citations.uncited(text, text)
        dates.period(text[:10_000], datetime(2026, 3, 2, tzinfo=UTC))


def test_damaged_conversation_citations():
    for text in damaged_texts("[@session/a1-b2#m42-58]"):
        with suppress(Invalid):
            cited = Citation.parse(text)
            assert Citation.parse(str(cited)).first == cited.first


def test_diffs_of_files_that_look_like_diffs(tmp_path):
    repo = Repo(tmp_path / "repo")
    names = ["a b.py", 'quo"te.py', "tab\t.py", "back\\slash.py", "é\n.py", "b/ b/x.py"]
    texts = damaged_texts("diff --git a/x b/x\n--- a/x\n++ b/x\n@@ -1 +1,2 @@\n#\n+one\n", 10 * len(names))
    commits = [{name: next(texts).replace("\0", "") + f"{n}\n" for name in names} for n in range(10)]
    patches = read_patches(repo.path, [(repo.commit("Edit", files), None) for files in commits])
    assert [set(patch.added) for patch in patches.values()] == [set(names)] * 10
    assert len({patch.id for patch in patches.values()}) == 10
