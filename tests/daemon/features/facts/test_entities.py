import pytest

from cortex_memory.daemon.text.spelling import lookalikes, spelling
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.facts import Entities, Merges, Timeline


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("PyTorch", "py-torch", "same"),
        ("Node.js", "node JS", "same"),
        ("Caf\u00e9", "cafe\u0301", "same"),
        ("Apple Inc", "apple", "doubtful"),
        ("Postgres", "PostgreSQL", "doubtful"),
        ("kubernetes", "kuberentes", "doubtful"),
        ("José", "Jose", "doubtful"),
        ("service-v1", "service-v2", "different"),
        ("v1.10", "v11.0", "different"),
        ("-5", "5", "different"),
        ("C++", "C#", "different"),
        ("Alice", "Alina", "different"),
    ],
)
def test_names(first, second, verdict):
    spelt = {spelling(first), spelling(second)}
    assert ("same" if len(spelt) == 1 else "doubtful" if lookalikes(spelt) else "different") == verdict


def decide(cortex, action, first="Postgres", second="PostgreSQL"):
    merges = cortex.post("/merges", {"first": first, "second": second, "action": action}, Merges).merges
    return [merge.status for merge in merges]


def current(cortex):
    return [fact.object for fact in cortex.memories(kind=["fact"]).memories]


@pytest.fixture
def versions(cortex):
    cortex.write("fact", subject="Postgres", predicate="version", object="15", at="2023-01-01")
    cortex.write("fact", subject="PostgreSQL", predicate="version", object="17", at="2025-01-01")


def test_a_doubtful_merge_waits_to_be_accepted_and_can_be_undone(cortex, versions):
    [proposal] = cortex.get("/merges", Merges).merges
    assert (proposal.first, proposal.second, proposal.status) == ("Postgres", "PostgreSQL", "proposed")
    before = cortex.memories(history=True)
    assert current(cortex) == ["17", "15"]

    assert decide(cortex, "accept") == decide(cortex, "accept") == ["merged"]
    assert current(cortex) == ["17"]
    timeline = cortex.get("/timeline", Timeline, entity="postgres")
    assert [fact.object for fact in timeline.memories] == ["15", "17"]
    assert timeline.memories[0].valid_to == timeline.memories[1].at
    top = cortex.get("/entities", Entities).entities[0]
    assert (top.name, top.aliases, top.facts) == ("Postgres", ["PostgreSQL"], 2)

    assert decide(cortex, "undo") == ["proposed"]
    assert cortex.memories(history=True) == before
    assert len(cortex.get("/timeline", Timeline, entity="postgres").memories) == 1


def test_an_export_keeps_merges_and_what_follows_from_them(daemon, cortex, versions):
    decide(cortex, "accept")
    decide(cortex, "dismiss", "Apple Inc", "apple")
    with daemon.client() as copy:
        assert not copy.import_lines(cortex.request("GET", "/export").content).refused
        assert copy.memories(history=True) == cortex.memories(history=True)
        assert copy.get("/merges", Merges) == cortex.get("/merges", Merges)
        assert decide(copy, "undo") == ["proposed", "dismissed"] and current(copy) == ["17", "15"]


def test_a_dismissed_merge_is_not_proposed_again(cortex, versions):
    assert decide(cortex, "dismiss") == ["dismissed"]
    assert current(cortex) == ["17", "15"]
    assert decide(cortex, "undo") == ["proposed"]


def test_search_finds_a_fact_by_an_alias(cortex):
    fact = cortex.write("fact", subject="Kubernetes", predicate="version", object="1.31")
    assert not cortex.search("k8s").hits
    decide(cortex, "accept", "k8s", "kubernetes")
    assert [hit.id for hit in cortex.search("k8s").hits] == [fact.id]


def test_decisions_that_cannot_hold_are_refused(cortex, versions):
    with pytest.raises(NotFound, match="were not merged"):
        decide(cortex, "undo")
    with pytest.raises(Invalid, match="spellings of one name"):
        decide(cortex, "dismiss", "py-torch", "PyTorch")
    decide(cortex, "accept", "pg", "Postgres")
    decide(cortex, "accept", "pg", "PostgreSQL")
    with pytest.raises(Conflict, match="through other merges"):
        decide(cortex, "dismiss")
