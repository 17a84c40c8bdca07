import pytest

from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.importers.docs import import_docs
from cortex_memory.client.importers.documents import parse

NYGARD = """# 3. Use Postgres

Date: 2024-01-31

## Status

Accepted

## Context

Reports in `src/report.py` need joins.

## Decision

Postgres.

## Consequences

One more server.
"""
MADR = """---
status: accepted
date: 2024-01-31
---
Use Postgres
============

## Context and Problem Statement
Reports need joins.
## Considered Options
* Mongo
* SQLite
## Decision Outcome
Postgres.
### Consequences
One more server.
"""
AGENTS = (
    "# Rules\n\n## Tests\n\nRun store.py first.\n\n```sh\n# not a heading\n```\n\n## Style\n\nShort lines.\n"
)


def live(cortex):
    return {memory.title: memory for memory in cortex.memories(kind=["knowledge", "decision"]).memories}


@pytest.mark.parametrize(("source", "alternatives"), [(NYGARD, []), (MADR, ["Mongo", "SQLite"])])
def test_a_decision_record_becomes_a_decision(source, alternatives):
    [note] = parse("docs/adr/0003-postgres.md", source)
    assert (note.kind, note.ended, note.fields["at"][:10]) == ("decision", False, "2024-01-31")
    assert (note.fields["choice"], note.fields["consequences"]) == ("Postgres.", "One more server.")
    assert note.fields["alternatives"] == alternatives and note.title.endswith("Use Postgres")


@pytest.mark.parametrize("date", ["2024/1/31", "31 Jan 2024", "January 31st, 2024", "2024-01-31T09:00"])
def test_a_record_s_date_may_be_spelled_in_other_ways(date):
    [note] = parse("adr/3.md", NYGARD.replace("2024-01-31", date))
    assert note.fields["at"].startswith("2024-01-31")


def test_documents_are_anchored_and_their_edits_are_followed(workspace, repo, cortex, cli):
    record = b"\xef\xbb\xbf" + NYGARD.replace("\n", "\r\n").encode()
    files = {"src/report.py": "", "src/store.py": "", "CHANGELOG.md": "# Log\n\nText"}
    repo.commit("Docs", files | {"adr/3.md": record, "src/AGENTS.md": AGENTS})
    assert "1 decisions and 2 notes" in cli("import", "docs").stdout
    before = live(cortex)
    assert before["3. Use Postgres"].paths == ["src/report.py", "adr/3.md"]
    assert before["Rules: Tests"].paths == ["src/store.py", "src", "src/AGENTS.md"]

    edited = AGENTS.replace("first", "last").partition("## Style")[0]
    repo.commit("Edit", {"src/AGENTS.md": edited, "adr/3.md": NYGARD.replace("Accepted", "Superseded by 4")})
    catch_up(workspace)
    [after] = live(cortex).values()
    assert after.id == before["Rules: Tests"].id and "last" in after.body

    repo.git("revert", "--no-edit", "HEAD")
    catch_up(workspace)
    assert {memory.id for memory in live(cortex).values()} == {memory.id for memory in before.values()}


def test_an_unreadable_document_is_named_and_keeps_its_memories(workspace, repo, cortex, tmp_path):
    repo.commit("Docs", {"README.md": "# Café\n\nText"})
    import_docs(workspace)
    repo.write("README.md", b"# Caf\xe9\n\nText")
    (tmp_path / "private.md").write_text("# Private\n\nText")
    (repo.path / "link.md").symlink_to(tmp_path / "private.md")
    assert import_docs(workspace).refused == ["README.md: it is not UTF-8. Save it as UTF-8."]
    assert list(live(cortex)) == ["Café"]
