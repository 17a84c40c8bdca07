import pytest

from cortex_memory.client import operations
from cortex_memory.client.guard.commits import footprints_of
from cortex_memory.protocol.identifiers import identifiers, number

BODY = "".join(f"    step({n})\n" for n in range(8))


def source(limit="1", last="done()"):
    return f"def drain_queue():\n{BODY}    {last}\n\n\nclass Pool:\n{BODY}    size = {limit}\n"


@pytest.fixture
def shas(repo, workspace):
    """Two commits that only their diffs tell apart."""
    repo.commit("Start", {"net.py": source()})
    older = repo.commit("Fix a stall", {"net.py": source(last="wakeWorkers()")})
    newer = repo.commit("Fix a stall", {"net.py": source("MAX_SOCKETS", "wakeWorkers()")})
    operations.sync(workspace)
    return older, newer


def credited(cortex, query):
    return [hit.key for hit in cortex.search(query, explain=True).hits if "identifiers" in hit.signals]


def test_only_words_of_code_are_identifiers_however_they_are_spelt():
    assert identifiers("Why does getUser() or GET_USER fail on http2? ____") == ["getuser", "http2"]


def test_the_commit_that_changed_a_named_piece_of_code_comes_first(cortex, shas):
    older, newer = shas
    assert cortex.search("stall in wake_workers").hits[0].key == older
    assert cortex.search("stall in drain_queue").hits[0].key == older  # the function around the change
    assert cortex.search("stall at MAX_SOCKETS").hits[0].key == newer
    assert credited(cortex, "stall in the queue") == []


def test_a_note_that_gives_the_name_gets_as_much_as_those_commits(cortex, shas):
    note = cortex.write("decision", title="A stall must never call wake_workers twice")
    first, second, *_ = cortex.search("stall in wakeWorkers", explain=True).hits
    assert (first.id, second.key) == (note.id, shas[0])
    assert first.signals["identifiers"] == second.signals["identifiers"] > 0


def test_a_purged_commit_leaves_no_identifiers(daemon, cortex, shas):
    holding = "SELECT FROM footprints WHERE sha = $1 AND $2 = ANY(identifiers) AND project_id = "
    asked = (f"{holding}(SELECT project_id FROM projects WHERE name = $3)", shas[1], number("maxsockets"))
    assert daemon.sql(*asked, cortex.project)
    operations.purge(cortex, ids=[shas[1]])
    assert not daemon.sql(*asked, cortex.project)


def test_a_secret_is_no_identifier_even_where_git_shows_it_as_a_heading(repo):
    start = f'password = "hunter2hunter2"\n{BODY}'
    repo.commit("Start", {"db.py": start})
    sha = repo.commit("Log in", {"db.py": f'{start}    token = "swordfish99xa1"\n    log_in()\n'})
    assert "@@ password" in repo.git("show", "-U5", sha)
    [footprint] = footprints_of(repo.path, sha)
    assert footprint["identifiers"] == [number("login")]
