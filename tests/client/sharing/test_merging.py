"""What becomes of memories that several people change."""

import contextlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_memory.client import operations
from cortex_memory.client.sharing.mirror import Mirror
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.sharing import DEFAULT_REF, Sender


def settle(*people):
    for person in (*people, *people):
        assert not person.sync().failure


def test_every_kind_arrives_with_its_id_its_fields_and_a_name(ann, bob):
    written = [
        ann.note("Retries double the charge", category="gotcha", paths=["pay.py:1-2"], tags=["pay"]),
        ann.note("No pickle", "decision", choice="JSON", alternatives=["YAML"], forbid=["pickle"]),
        ann.note("Queues", "decision", status="rejected"),
        ann.note("Checkout", "feature", key="checkout", status="blocked", remaining=["tax"]),
        ann.note("", "fact", subject="db", predicate="runs on", object="Postgres"),
        ann.note("Rotate keys", "commitment", due="2031-01-02"),
    ]
    assert ann.sync().sent == len(bob.sync().changed) == 6

    for memory in written:
        arrived = bob.cortex.memory(memory.id)
        local = {"author", "branch", "may_replace", "rejected_before"}
        assert arrived.model_dump(exclude=local) == memory.model_dump(exclude=local)
        assert arrived.author == "Ann"
    [tie] = bob.cortex.ties([written[0].id])["ties"]
    assert list(tie["places"]) == ["pay.py:1-2"]
    assert (bob.sync().sent, ann.sync().changed) == (0, [])


def test_two_clones_agree_on_a_commit(ann, bob):
    sha = ann.repo.commit("Fix rounding", {"pay.py": "def charge():\n    return 2\n"})
    ann.repo.git("push", "-q")
    bob.repo.git("pull", "-q")
    for person in (ann, bob):
        operations.sync(person.workspace)
    id = ann.cortex.memory(sha).id
    assert bob.cortex.memory(sha).id == id

    operations.register_change(ann.workspace, why="Banks round half to even")
    settle(ann, bob)
    assert (bob.cortex.memory(sha).id, bob.cortex.memory(sha).body) == (id, "Banks round half to even")
    assert bob.cortex.status().memories == ann.cortex.status().memories

    first = bob.cortex.memory(bob.repo.git("rev-parse", "HEAD~"))
    decision = bob.note("Start again", "decision", supersedes=first.id)
    settle(bob, ann)
    assert ann.cortex.memory(first.id).superseded_by == decision.id


def test_reasons_wait_for_their_commit_and_follow_it_through_an_amend(team, ann, bob):
    old = ann.repo.commit("Retry", {"pay.py": "def charge():\n    return retry()\n"})
    id = operations.register_change(ann.workspace, why="The gateway drops calls").memory.id
    assert (ann.sync().held, team.published()) == (1, "")

    ann.repo.git("commit", "-q", "--amend", "-m", "Retry twice")
    operations.sync(ann.workspace)
    ann.repo.git("push", "-q")
    bob.repo.git("pull", "-q")
    operations.sync(bob.workspace)  # it imports the commit under another id
    settle(ann, bob)

    assert (bob.cortex.memory(ann.repo.head).id, ann.sync().held) == (id, 0)
    assert [memory.id for memory in bob.cortex.memories().memories if memory.sha == ann.repo.head] == [id]
    assert old not in team.published()
    assert "return retry()" not in team.published()


def test_the_loser_of_a_concurrent_edit_is_kept_and_can_be_chosen(ann, bob):
    id = ann.note("Timeout", body="10 s").id
    settle(ann, bob)
    ann.edit(id, body="20 s")
    bob.edit(id, body="30 s")
    settle(ann, bob)

    for person in (ann, bob):
        [offer] = person.offers().values()
        assert (offer.memory.body, offer.other.body, offer.by) == ("30 s", "20 s", "Ann")
        assert {revision.body for revision in person.cortex.revisions(id)} == {"10 s", "20 s"}
    assert ann.cortex.decide(offer.id, "accept").memory.body == "20 s"
    assert ann.cortex.decide(offer.id, "undo").memory.body == "30 s"
    assert list(ann.offers()) == [offer.id]

    ann.cortex.decide(id, "accept")
    settle(ann, bob)
    assert (bob.cortex.memory(id).body, bob.offers(), ann.offers()) == ("20 s", {}, {})


def test_a_dismissal_travels_and_so_does_its_undo(ann, bob):
    id = ann.note("Timeout").id
    settle(ann, bob)
    ann.edit(id, body="20 s")
    bob.edit(id, body="30 s")
    settle(ann, bob)
    for action, waiting in (("dismiss", 0), ("undo", 1)):
        ann.cortex.decide(id, action)
        settle(ann, bob)
        assert len(bob.offers()) == len(ann.offers()) == waiting


def test_forgetting_and_restoring_travel_and_do_not_undo_an_edit(ann, bob):
    id = ann.note("Timeout").id
    settle(ann, bob)
    ann.cortex.act("forget", id)
    bob.edit(id, body="30 s")
    settle(ann, bob)
    assert (bob.cortex.memory(id).retired, ann.cortex.memory(id).body) == ("forgotten", "30 s")

    bob.cortex.act("restore", id)
    settle(bob, ann)
    assert (ann.cortex.memory(id).retired, ann.offers()) == (None, {})


def test_two_memories_under_one_key_become_a_conflict(ann, bob):
    older = ann.note("Checkout", "feature", key="checkout", status="blocked")
    newer = bob.note("Checkout", "feature", key="checkout", status="done")
    settle(ann, bob)
    for person in (ann, bob):
        [pair] = person.cortex.conflicts().conflicts
        assert (pair.older.id, pair.newer.id) == (older.id, newer.id)
        assert person.cortex.memory("checkout").id == newer.id

    ann.cortex.dismiss_conflict(older.id, newer.id)
    settle(ann, bob)
    assert bob.cortex.conflicts().total == 0


def test_of_two_that_replace_each_other_the_newer_stays(ann, bob):
    older, newer = ann.note("Use cron").id, ann.note("Use timers").id
    settle(ann, bob)
    ann.cortex.act("supersede", older, by=newer)
    bob.cortex.act("supersede", newer, by=older)
    settle(ann, bob)
    for person in (ann, bob):
        assert [memory.id for memory in person.cortex.memories().memories] == [newer]


def test_a_memory_is_retired_everywhere_though_its_successor_never_travels(team, ann, bob):
    olds = [ann.note(f"Old {number}") for number in range(4)]
    shared = ann.note("Secret, and shared")
    settle(ann, bob)
    ann.cortex.act("supersede", olds[0].id, by=shared.id)
    purged, forgotten = (ann.note(f"Secret, after {old.title}", supersedes=old.id) for old in olds[1:3])
    ann.note("Secret, from a document", agent="docs", supersedes=olds[3].id)
    ann.cortex.act("forget", forgotten.id)
    operations.purge(ann.cortex, ids=[shared.id, purged.id])

    settle(ann, bob)
    assert [bob.cortex.memory(old.id).retired for old in olds] == ["superseded"] * 4
    assert "Secret" not in team.published()


def test_a_circle_through_a_memory_that_never_leaves_is_no_circle(ann, bob):
    first = ann.note("First").id
    settle(ann, bob)
    hidden = ann.note("Hidden", supersedes=first).id
    ann.cortex.act("forget", hidden)
    newest = bob.note("Newest").id
    bob.sync()
    ann.sync()
    bob.cortex.act("supersede", newest, by=first)
    ann.cortex.act("supersede", hidden, by=newest)
    settle(ann, bob)
    assert [person.cortex.memory(newest).superseded_by for person in (ann, bob)] == [first, first]


def test_an_edit_during_the_push_follows_what_was_pushed(ann, bob, monkeypatch):
    id, push = ann.note("Timeout", body="10 s").id, Mirror.push

    def push_and_edit(*arguments, **options):
        push(*arguments, **options)
        ann.edit(id, body="11 s")

    with monkeypatch.context() as patch:
        patch.setattr(Mirror, "push", push_and_edit)
        ann.sync()
    settle(ann, bob)
    assert (bob.cortex.memory(id).body, ann.offers(), bob.offers()) == ("11 s", {}, {})


def test_two_purges_of_one_memory_come_to_rest(team, ann, bob):
    leak = ann.note("Vault", body="tangerine-42 opens it").id
    settle(ann, bob)
    for person in (ann, bob):
        operations.purge(person.cortex, ids=[leak])
    settle(ann, bob)
    tip = team.git("rev-parse", DEFAULT_REF)
    settle(ann, bob)
    assert team.git("rev-parse", DEFAULT_REF) == tip
    assert "tangerine" not in team.published()


def test_purging_an_unshared_commit_takes_nobody_elses_reasons(ann, bob):
    sha = ann.repo.commit("Add the configuration", {"config.py": "X = 1\n"})
    ann.repo.git("push", "-q")
    bob.repo.git("pull", "-q")
    operations.sync(bob.workspace)
    [id] = operations.purge(bob.cortex, ids=[sha]).ids
    operations.register_change(ann.workspace, why="Written later")
    settle(ann, bob)
    assert ann.cortex.memory(id).body == "Written later"
    with pytest.raises(NotFound):
        bob.cortex.memory(id)


def test_a_slip_is_not_sent_although_the_memory_once_had_a_conflict(team, ann, bob):
    id = ann.note("Timeout", body="10 s").id
    settle(ann, bob)
    ann.edit(id, body="20 s")
    bob.edit(id, body="30 s")
    settle(ann, bob)
    ann.edit(id, body="A slip")
    ann.cortex.outgoing(Sender(name="Ann"))  # as when a push is refused
    ann.edit(id, body="40 s")
    ann.sync()
    assert "40 s" in team.published() and "A slip" not in team.published()


def test_a_rule_that_a_teammate_widens_must_be_accepted_again(ann, bob):
    rule = {"key": "pickle", "forbid": ["pickle.loads"]}
    id = ann.note("No pickle", "decision", paths=["pay.py:1-2"], **rule).id
    settle(ann, bob)
    bob.cortex.decide(id, "accept")
    ann.note("No pickle", "decision", paths=["pay.py"], body="In the whole file", **rule)
    settle(ann, bob)
    assert list(bob.offers()) == [f"{id}/rule"]


def test_a_project_that_came_from_an_export_sends_nothing_twice(team, ann, bob):
    ann.note("Timeout", key="timeout")
    ann.sync()
    bob.cortex.import_lines(ann.cortex.request("GET", "/export").content)
    tip = team.git("rev-parse", DEFAULT_REF)
    bob.sync()
    assert (team.git("rev-parse", DEFAULT_REF), bob.offers()) == (tip, {})


def exported(person, record):
    lines = map(json.loads, person.cortex.request("GET", "/export").text.splitlines())
    return [line for line in lines if line["record"] == record]


def state(person):
    """What must be the same everywhere. What was forgotten before it was ever sent is not."""
    memories, links = {}, set()
    for memory in exported(person, "memory"):
        if memory.get("retired") != "forgotten":
            memories[memory["id"]] = [memory.get(name) for name in ("key", "title", "body", "superseded_by")]
    for link in exported(person, "link"):
        if link["type"] == "follows" and link["source"] in memories and link["target"] in memories:
            links.add((link["source"], link["target"]))
    return memories, links, {id for id, offer in person.offers().items() if offer.type == "edit"}


def assert_same(found, agreed):
    for part, expected in zip(found, agreed, strict=True):
        assert part == expected


def act(person, chance, purged):
    """One thing that a user might do. The store refuses some, such as replacing what is replaced."""
    ids = [memory["id"] for memory in sorted(exported(person, "memory"), key=lambda memory: memory["title"])]
    word = f"w{chance.getrandbits(40):x}"
    if len(ids) < 3 or chance.random() < 0.15:
        person.note(word, key=chance.choice([None, "one", "two"]))
        return
    id, other = chance.sample(ids, 2)
    action = chance.choice(["edit"] * 5 + ["forget", "restore", "supersede", "link"] * 2 + ["purge", "heir"])
    with contextlib.suppress(Conflict, Invalid, NotFound):
        if action == "edit":
            person.edit(id, body=word)
        elif action == "supersede":
            person.cortex.act(action, id, by=other)
        elif action == "heir":
            person.note(word, supersedes=id)
        elif action == "link":
            person.cortex.relate(source=id, target=other, type="follows", remove=chance.random() < 0.3)
        elif action == "purge":
            purged.update(operations.purge(person.cortex, ids=[id]).ids)
        else:
            person.cortex.act(action, id)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 13))])
def test_three_clones_converge_however_they_sync(team, seed):
    chance, purged = random.Random(seed), set()
    people = [team.join(name) for name in ("Ann", "Bob", "Cy")]
    with ThreadPoolExecutor(3) as pool:
        for _ in range(8):
            for _ in range(6):
                act(chance.choice(people), chance, purged)
            racing = chance.choices(people, k=chance.randint(1, 3))  # the same person may be there twice
            assert not any(pool.map(lambda person: person.sync().failure, racing))
    chance.shuffle(people)
    settle(*people)

    agreed = state(people[0])
    assert len(agreed[0]) > 2
    assert_same(state(people[1]), agreed)
    assert_same(state(people[2]), agreed)
    assert purged.isdisjoint(agreed[0])
    tip = team.git("rev-parse", DEFAULT_REF)
    assert [person.sync().sent for person in people] == [0, 0, 0]
    assert team.git("rev-parse", DEFAULT_REF) == tip

    # A newcomer who is given the records one by one, shuffled and some of them twice, ends up there too.
    files = team.git("ls-tree", "-r", "--object-only", DEFAULT_REF).split()
    lines = team.git("show", *files).splitlines()
    lines += chance.sample(lines, 10)
    chance.shuffle(lines)
    newcomer = people[0]
    newcomer.cortex.delete_project()
    for line in lines:
        newcomer.cortex.deliver(Sender(name="Di"), [line], anew=False, tip=None)
    assert_same(state(newcomer), agreed)
