import pytest

from cortex_memory.client import operations
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.reasons import Written
from cortex_memory.protocol.render import upkeep


@pytest.fixture
def decided(cortex):
    titles = {
        "accepted": "Wrap help text by hand",
        "proposed": "Translate messages with gettext",
        "Rejected": "7. Use rich for the help pages",
    }
    return [
        cortex.write("decision", key=status, title=title, status=status, paths=["help.py"])
        for status, title in titles.items()
    ]


def ids(memories):
    return [memory.id for memory in memories]


def test_only_an_accepted_decision_is_listed_as_live(cortex, decided):
    accepted, _, rejected = decided
    assert [memory.status for memory in decided] == ["active", "proposed", "rejected"]
    assert ids(cortex.memories(kind=["decision"]).memories) == [accepted.id]
    assert len(cortex.memories(kind=["decision"], history=True).memories) == 3
    assert cortex.context().shown == [accepted.id]
    cautions = cortex.cautions(["help.py"])
    assert ids(cautions.decisions) == [accepted.id]
    assert [attempt.memory.id for attempt in cautions.attempts] == [rejected.id]


def test_the_others_are_found_and_say_what_they_are(cortex, decided):
    assert cortex.search("gettext").hits[0].status == "proposed"
    assert cortex.search("use rich for the help pages").hits[0].status == "rejected"
    assert ids(cortex.search("help", category="dead_end").hits) == [decided[2].id]
    assert ids(cortex.memories(category="dead_end").memories) == [decided[2].id]


def test_a_proposed_decision_does_not_wait_in_the_inbox(cortex, decided):
    assert operations.inbox(cortex).proposals == []
    assert ids(cortex.memories(kind=["decision"], status="proposed").memories) == [decided[1].id]


def test_proposing_a_rejected_decision_again_is_warned_of(cortex, decided):
    again = cortex.write("decision", title="Render help pages with rich")
    assert ids(again.rejected_before) == [decided[2].id]
    assert ids(again.may_replace) == [decided[0].id]
    assert "rejected before" in upkeep.written(Written(project="shop", memory=again))
    assert cortex.write("decision", title="Wrap help pages at 100 columns").rejected_before is None


def test_a_proposal_retires_nothing_until_it_is_accepted(cortex, decided):
    accepted, proposed, rejected = decided
    with pytest.raises(Invalid, match="binds nobody"):
        cortex.write("decision", title="Wrap with textwrap", status="proposed", supersedes=accepted.id)
    with pytest.raises(Invalid, match="binds nobody"):
        cortex.supersede(old=[accepted.id], by=proposed.id)
    assert cortex.write("decision", key="proposed", title="Use gettext").status == "proposed"
    assert cortex.write("decision", key="proposed", title="Use gettext", status="accepted").status == "active"
    assert cortex.write("decision", title="Use rich after all", supersedes=rejected.id).status == "active"


def test_a_status_is_edited_and_checked(cortex, decided):
    edited = cortex.act("edit", decided[1].id, revision=1, fields={"status": "accepted"})
    assert edited.status == "active"
    with pytest.raises(Invalid, match="accepted, proposed or rejected"):
        cortex.write("decision", title="Use tabs", status="superseded")


def test_a_prompt_that_proposes_it_again_is_warned(api, decided):
    event = {"event": "prompt", "session": "s", "prompt": "Use rich for the help pages"}
    [line] = [
        row for row in api("POST", "/hooks", json=event).json()["text"].split("\n") if decided[2].id in row
    ]
    assert "rejected" in line
