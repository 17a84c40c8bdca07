import asyncio
import json

import pytest

from cortex_memory.daemon.text.reversal import read_statement, reverses
from cortex_memory.protocol.curation import Conflicts
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.render import answers
from tests.daemons import Daemon, settle
from tests.embedders import FakeEmbedder
from tests.servers import fetch_value


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We use npm for installs", "Use pnpm instead of npm"),
        ("Queue jobs in Redis", "Use SQS rather than Redis"),
        ("Use Redis for sessions", "Replace Redis with Valkey for sessions"),
        ("Bundle with webpack", "Switch from webpack to Vite"),
        ("Commit generated files", "Never commit generated files"),
        ("Enable source maps in production", "Disable source maps in production"),
        ("Retry failed webhooks", "Stop retrying failed webhooks"),
        ("Cache avatars in Varnish", "Varnish is removed"),
        ("The request timeout is 30 seconds", "The request timeout is 10 seconds"),
        ("The request timeout is 30s", "Raise the timeout to 2 minutes"),
        ("Retry uploads three times", "Retry uploads 5 times"),
    ],
)
def test_wording_that_reverses(old, new):
    assert reverses(read_statement(new), read_statement(old))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Support Linux", "Support macOS"),
        ("Support Python 3.11", "Support Python 3.12"),
        ("Export reports as CSV", "Export reports as PDF"),
        ("We use npm for installs", "npm installs run with --frozen-lockfile"),
        ("Use Redis for sessions", "Use SQS instead of Redis for jobs"),
        ("Admin tokens expire after 5 minutes", "Guest tokens expire after 9 minutes"),
        ("Keep logs for 30 days", "Keep audit logs for 7 years"),
        ("The timeout is 30 seconds", "The timeout is 30 s"),
        ("Commit messages name an issue", "Generate the changelog from commit messages"),
        ("Step 12 of the rollout", "Step 13 of the rollout"),
        ("Use Vite instead of webpack", "Remove webpack"),
        ("Lint every file that a commit touches for unused imports", "Remove unused imports"),
    ],
)
def test_wording_that_does_not(old, new):
    assert not reverses(read_statement(new), read_statement(old))


def test_the_choice_may_stand_below_the_title():
    assert reverses(read_statement("Drop Mocha"), read_statement("Test runner", choice="We test on Mocha."))


def decide(cortex, title, **fields):
    return cortex.write("decision", title=title, **fields)


def test_a_new_decision_is_shown_the_five_nearest_that_hold(cortex):
    old = decide(cortex, "Deliveries go by car")
    retired = decide(cortex, "Sluggish automobile parking")
    cortex.act("forget", retired.id)
    cortex.write("knowledge", title="Sell the automobile")
    for thing in ("Pricing", "Invoicing", "Tracing", "Policies", "Decimals", "Capacity"):
        decide(cortex, f"{thing} matters")
    settle(cortex)
    new = decide(cortex, "Sell the automobile", key="fleet")
    assert new.may_replace[0].id == old.id
    assert len(new.may_replace) == 5 and retired.id not in [rival.id for rival in new.may_replace]
    assert decide(cortex, "Sell each automobile", key="fleet").may_replace is None


def test_knowledge_is_shown_only_like_titles(cortex):
    old = cortex.write("knowledge", title="The tests need Redis running")
    assert cortex.write("knowledge", title="Fonts are self-hosted").may_replace is None
    new = cortex.write("knowledge", title="The tests no longer need Redis")
    assert [rival.id for rival in new.may_replace] == [old.id]


class HangingEmbedder(FakeEmbedder):
    async def embed(self, texts):
        if any("Buildkite" in text for text in texts):
            await asyncio.Event().wait()
        return await super().embed(texts)


@pytest.mark.parametrize("model", [{"embed_model": "none"}, {"embedder": HangingEmbedder()}])
def test_with_no_answer_from_an_embedder_words_choose(dsn, tmp_path, model):
    with Daemon(dsn, tmp_path, **model) as daemon, daemon.client() as cortex:
        old = decide(cortex, "Use GitHub Actions for CI")
        for thing in ("Pricing", "Invoicing", "Tracing", "Policies", "Decimals", "Capacity"):
            decide(cortex, f"{thing} matters")
        assert decide(cortex, "Switch CI to Buildkite").may_replace[0].id == old.id


def test_the_old_words_find_what_holds_now(cortex):
    first = decide(cortex, "Hash passwords with bcrypt")
    second = decide(cortex, "Argon2 protects credentials", supersedes=first.id)
    last = decide(cortex, "Sign in by passkey alone")
    decide(cortex, "Reset passwords by mail")
    cortex.supersede(old=[second.id], by=last.id)
    found = cortex.search("how do we hash passwords?", limit=1)
    assert ([hit.id for hit in found.hits], found.weak) == ([last.id], False)
    assert f"[replaces {first.id}: Hash passwords with bcrypt]" in answers.search(found)
    answer = cortex.ask("how do we hash passwords?")
    assert (answer.citations[0].replaces[0].id, answer.unmentioned) == (first.id, [])
    assert f"[replaces {first.id}: " in cortex.context("hash passwords with bcrypt").text
    cortex.act("forget", last.id)
    found = cortex.search("bcrypt")
    assert (found.hits, found.weak) == ([], True)


def test_several_are_retired_together_or_not_at_all_and_come_back(cortex, cli):
    rule = decide(cortex, "Install with npm", key="installs", pinned=True)
    other, new = decide(cortex, "Commit package-lock.json"), decide(cortex, "Switch to pnpm")
    for wrong, error in (("m_missing0000", NotFound), (new.id, Invalid)):
        with pytest.raises(error):
            cortex.supersede(old=[rule.id, wrong], by=new.id)
    assert cortex.memory(rule.id).status == "active"

    for _ in range(2):  # a retry changes nothing
        assert cli("supersede", rule.id, other.id, rule.id, "--by", new.id).stdout.count("Retired:") == 2
    assert (cortex.memory("installs").id, cortex.memory(new.id).pinned) == (new.id, True)
    with pytest.raises(Conflict):
        cortex.supersede(old=[rule.id], by=other.id, undo=True)

    cli("supersede", rule.id, other.id, "--by", new.id, "--undo")
    assert [cortex.memory(memory.id).status for memory in (rule, other, new)] == ["active"] * 3
    assert (cortex.memory("installs").id, cortex.memory(new.id).pinned) == (rule.id, False)


@pytest.mark.parametrize("in_the_write", [True, False])
def test_an_undo_takes_back_only_what_the_successor_inherited(cortex, in_the_write):
    old = cortex.write(
        "commitment", title="Ship", tags=["web", "q1"], pinned=True, due="2031-01-01", status="blocked"
    )
    new = cortex.write("commitment", title="Ship half", supersedes=old.id if in_the_write else None)
    cortex.supersede(old=[old.id], by=new.id)
    heir = cortex.memory(new.id)
    assert (heir.tags, heir.pinned, heir.due, heir.status) == (old.tags, True, old.due, "blocked")
    cortex.act("edit", new.id, revision=heir.revision, tags=[*heir.tags, "mine"])
    heir = cortex.supersede(old=[old.id], by=new.id, undo=True).by
    assert (heir.tags, heir.pinned, heir.due, heir.status) == (["mine"], False, None, "open")

    cortex.act("pin", new.id)  # now the pin is its own
    cortex.supersede(old=[old.id], by=new.id)
    assert cortex.supersede(old=[old.id], by=new.id, undo=True).by.pinned


def test_a_successor_stays_pinned_while_it_replaces_any_pinned_rule(cortex):
    first, second = (decide(cortex, title, pinned=True).id for title in ("Use npm", "Use yarn"))
    new = decide(cortex, "Use pnpm").id
    cortex.supersede(old=[first, second], by=new)
    assert not cortex.supersede(old=[first, second], by=new, undo=True).by.pinned
    cortex.supersede(old=[first, second], by=new)
    assert cortex.supersede(old=[first], by=new, undo=True).by.pinned
    assert not cortex.supersede(old=[second], by=new, undo=True).by.pinned


def test_an_upgrade_judges_again_only_the_conflicts_that_nobody_made(dsn, tmp_path):
    pairs = {
        "false": ("Support Linux", "Support macOS", "cortex"),
        "true": ("Queue jobs in Redis", "Use SQS instead of Redis", "cortex"),
        "a person's": ("Export reports as CSV", "Export reports as PDF", "owner"),
    }
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as cortex:
        for older, newer, actor in pairs.values():
            old, new = decide(cortex, older), decide(cortex, newer)
            cortex.relate(source=new.id, target=old.id, type="contradicts")
            daemon.sql(
                "UPDATE events SET actor = $1 WHERE memory_id = $2 AND action = 'linked'", actor, new.id
            )
    fetch_value(dsn, "DELETE FROM jobs")
    fetch_value(dsn, "DROP INDEX events_of_upkeep")
    fetch_value(dsn, "DELETE FROM cortex_migrations WHERE name = '0011_conflicts.sql'")
    with Daemon(dsn, tmp_path) as daemon, daemon.client("shop") as cortex:
        settle(cortex)
        left = {pair.older.title for pair in cortex.conflicts().conflicts}
    assert left == {pairs["true"][0], pairs["a person's"][0]}


@pytest.fixture
def pair(cortex):
    old = cortex.write(
        "decision", title="Use npm for packages", body="Packages install fine", at="2025-01-01"
    )
    new = cortex.write("decision", title="Use pnpm instead of npm", at="2025-06-01")
    settle(cortex)
    return old, new


def listed(cortex, query="npm packages install", **options):
    return [(hit.id, hit.status, hit.outdated_by) for hit in cortex.search(query, **options).hits]


def test_the_newer_comes_first_and_the_older_is_marked_everywhere(cortex, pair):
    old, new = pair
    assert [rival.id for rival in new.may_replace] == [old.id]
    assert listed(cortex) == [(new.id, "active", None), (old.id, "possibly_outdated", new.id)]
    assert listed(cortex, limit=1) == [(new.id, "active", None)]
    assert listed(cortex, as_of="2025-03-01") == [(old.id, "active", None)]
    assert f"[possibly outdated by {new.id}:" in cortex.context("install packages").text
    assert f"[possibly outdated by {new.id}:" in cortex.context().text


def test_resolving_retires_the_older(cortex, cli, pair):
    old, new = pair
    assert f"older [{old.id}]" in cli("conflicts").stdout
    cli("conflicts", "--resolve", old.id)
    assert cortex.memory(old.id).superseded_by == new.id
    assert cortex.get("/conflicts", Conflicts).total == 0


def test_a_dismissed_conflict_is_not_raised_again(cortex, cli, pair):
    old, new = pair
    cli("conflicts", "--dismiss", old.id)
    cli("edit", new.id, "--body", "In the web folder")
    settle(cortex)
    assert listed(cortex) == [(old.id, "active", None), (new.id, "active", None)]


def test_order_of_arrival_does_not_matter(cortex):
    lines = [("Kustomize instead of Helm", "2025-06-01"), ("Deploy with Helm", "2025-01-01")]
    notes = (json.dumps({"kind": "decision", "title": title, "at": at}) for title, at in lines)
    cortex.import_lines("\n".join(notes).encode())
    settle(cortex)
    [found] = cortex.get("/conflicts", Conflicts).conflicts
    assert (found.older.title, found.newer.title) == ("Deploy with Helm", "Kustomize instead of Helm")


def test_commits_episodes_series_and_separate_folders_are_not_marked(cortex):
    records = []
    for n in range(8):
        title = f"The build takes {n + 2} minutes"
        records += [
            {"kind": "change", "repository": "r", "sha": str(n) * 40, "what": title, "origin": "import"},
            {"kind": "episode", "title": title},
            {"kind": "knowledge", "title": title},
        ]
    records += [
        {"kind": "decision", "title": "Test with Jest", "paths": ["web"]},
        {"kind": "decision", "title": "Test with Ava instead of Jest", "paths": ["api"]},
    ]
    lines = (json.dumps(record | {"at": f"2025-01-{day:02}"}) for day, record in enumerate(records, 1))
    cortex.import_lines("\n".join(lines).encode())
    settle(cortex)
    assert cortex.get("/conflicts", Conflicts).total == 0


def test_a_later_decision_that_adds_to_an_earlier_one_stays_behind_it(cortex):
    old = decide(cortex, "Order exports are CSV files", at="2025-01-01")
    decide(cortex, "CSV exports start with a byte mark", at="2025-06-01")
    settle(cortex)
    assert listed(cortex, "what files are order exports?")[0] == (old.id, "active", None)
