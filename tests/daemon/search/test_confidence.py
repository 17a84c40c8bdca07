import json

import pytest

from cortex_memory.protocol.render import answers
from tests.daemons import settle

PAGER = "Start the pager without a shell"


@pytest.fixture(scope="module")
def history(daemon):
    """A project that is large enough for a missing word to mean something."""
    commits = [{"what": f"widget {n}: tidy", "why": "Keep things neat"} for n in range(1000)]
    commits += [
        {
            "what": "ftp: keep the transfer state in one struct",
            "why": "Three copies drifted apart after each login",
        },
        {"what": PAGER, "why": "A shell drops the pager arguments", "author": "Ann Lee"},
        {"what": "Merge pull request #3 from ann/pager", "why": "Start the pager without a shell"},
        {"what": "Defer normalization of defaults", "why": "Options race. " * 60 + "So UNSET is kept."},
    ]
    common = {"kind": "change", "repository": "r", "origin": "import"}
    lines = (json.dumps(common | {"sha": f"{n:040x}"} | commit) for n, commit in enumerate(commits, 1))
    with daemon.client() as cortex:
        cortex.import_lines("\n".join(lines).encode())
        cortex.write("decision", title="The pager gets a timeout", choice="Kill it after thirty seconds")
        cortex.write("knowledge", title="Test the pager timeout with a fake clock")
        settle(cortex)
        yield cortex


def test_a_known_subject_with_an_unknown_point_is_not_recorded(history):
    assert not history.search("why does ftp keep its state in a struct?").weak
    assert history.search("why does ftp keep its state in Cassandra?").weak


def test_the_words_of_a_period_need_not_be_in_its_memories(history):
    old = history.write("knowledge", title="Gzip replies over one kilobyte", at="2020-05-06")
    history.write("knowledge", title="The licence runs out in May 2020", at="2018-01-02")
    settle(history)
    for query in ("what changed in May 2020?", "gzip since March 2019"):
        found = history.search(query)
        assert (found.hits[0].id, found.weak) == (old.id, False)
    assert history.search("Cassandra in May 2020", kinds=["change"]).weak


def test_notes_near_the_subject_stay_below_the_commit_that_answers(history):
    hits = history.search("why does the pager run without a shell?").hits
    assert [hit.kind for hit in hits[:2]] == ["change", "change"]
    assert history.search("pager timeout").hits[0].kind == "decision"


def test_ask_quotes_the_author_and_not_whoever_merged(history):
    text = answers.answer(history.ask("Who made the pager start without a shell?"))
    assert text.startswith(f"[1] {PAGER}") and "by Ann Lee" in text and "Merge" not in text


def test_ask_doubts_prose_only_for_a_name_that_no_hit_holds(history):
    assert history.ask("why defer the normalization of UNSET defaults so late?").unmentioned == []
    assert history.ask("why start the pager without a shell on Haiku?").unmentioned == ["Haiku"]
