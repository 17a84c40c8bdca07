import difflib
import io
from datetime import UTC, datetime

import pytest

from cortex_memory.client.importers import claude_memory, jsonl, mcp_memory
from cortex_memory.client.importers.jsonl import Report, upload
from cortex_memory.integrations.claude import memory_folder
from cortex_memory.protocol.render.markdown import page
from tests.filling import export, fill, lines


def imported(cortex, read, source):
    report = Report()
    upload(cortex, read(io.BytesIO(source) if isinstance(source, bytes) else source, report), report)
    return report


def test_the_commands_carry_a_project_through_a_file(cli, daemon, cortex, tmp_path):
    fill(cortex)
    cli("export", tmp_path / "all.jsonl")
    with daemon.client() as other:
        cli("import", "jsonl", tmp_path / "all.jsonl", "--project", other.project)
        assert cli("export", "--project", other.project).stdout.encode() == export(cortex)
    assert cli("export", tmp_path / "all.jsonl", "--project", "misspelt", check=False).returncode == 1
    assert (tmp_path / "all.jsonl").read_bytes() == export(cortex)


def test_a_time_without_an_offset_is_the_callers(cli, cortex):
    line = lines({"kind": "commitment", "title": "Ship", "at": "2026-03-02 00:30", "due": "2026-03-03"})
    done = cli("import", "jsonl", "-", input=line.decode() + "{oops\n", env={"TZ": "JST-9"}, check=False)
    assert (done.returncode, done.stderr[:16]) == (1, "line 2: Not JSON")
    [memory] = cortex.memories().memories
    assert memory.at == datetime(2026, 3, 1, 15, 30, tzinfo=UTC)
    assert memory.due == datetime(2026, 3, 3, 14, 59, 59, tzinfo=UTC)


def test_a_file_over_the_request_limit_goes_in_batches_and_can_be_rerun(cortex):
    note = lines({"kind": "knowledge", "title": "Twice"}).replace(b"\n", b"\r\n")
    padded = lines(
        {"kind": "change", "repository": "r", "sha": "a", "what": "W", "diff": "+ x\n" * 1_500_000}
    )
    file = (
        b"\xef\xbb\xbf# notes\n\n" + note * 2 + padded * 3 + b"x" * 17_000_000 + b"\n" + lines({"kind": "?"})
    )
    for _ in range(2):
        report = imported(cortex, jsonl.lines, file)
        assert (report.stored, [reason[:7] for reason in report.reasons]) == (5, ["line 8:", "line 9:"])
        assert cortex.status().memories == 3


def test_one_more_memory_only_adds_lines_to_the_markdown(cortex):
    fill(cortex)
    before = "".join(page("shop", export(cortex).splitlines()))
    cortex.write("decision", title="Drop <b>\n# it", body="```\n# open fence\x1b[0m")
    after = "".join(page("shop", export(cortex).splitlines()))
    changed = [line for line in difflib.ndiff(before.split("\n"), after.split("\n")) if line[0] != " "]
    assert {line[0] for line in changed} == {"+"}
    assert {"+ ### Drop \\<b> # it", "+ > # open fence[0m"} <= set(changed)
    assert "### Use Redis\n" in before and "- Status: superseded\n" in before


def test_a_knowledge_graph_becomes_a_note_for_each_entity(cortex):
    graph = lines(
        {"type": "relation", "from": "Ann", "to": "Acme", "relationType": "works_at"},
        {"type": "entity", "name": "Ann", "entityType": "person", "observations": ["Speaks Basque"]},
        {"type": "entity", "name": "Bob", "entityType": "person"},
    )
    for _ in range(2):
        report = imported(cortex, mcp_memory.lines, graph)
        [note] = cortex.memories().memories
        assert (note.title, note.body) == ("Ann (person)", "- Ann works at Acme\n- Speaks Basque")
        assert "line 3" in report.reasons[0] and "observations" in report.reasons[0]


@pytest.mark.parametrize(
    "header",
    [
        "name: tabs\ndescription: Style: use tabs\ntype: feedback\n",
        'name: tabs\ndescription: "Style: use tabs"\nmetadata:\n  type: feedback\n',
        "Type: feedback\nname: 'tabs'\ndescription: >-\n  Style: use\n  tabs\n",
    ],
)
def test_a_claude_note_is_read_however_its_header_is_written(header):
    note = claude_memory.note("tabs.md", f"---\n{header}---\n\nAnn asked.\n")
    assert (note["title"], note["body"], note["tags"]) == (
        "Style: use tabs",
        "Ann asked.",
        ["tabs", "feedback"],
    )


def test_claudes_folder_for_the_repository_is_found(cli, cortex, repo, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    folder = memory_folder(repo.path)
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("# Index\n- [Builds](builds.md) — slow\n- Deploys are on Fridays\n")
    (folder / "builds.md").write_bytes(b"\xef\xbb\xbf# Builds\r\n\r\nUse the cache.\r\n")
    cli("import", "claude-memory")
    found = {note.title: note.body for note in cortex.memories().memories}
    assert found == {"Index": "- Deploys are on Fridays", "Builds": "Use the cache."}
