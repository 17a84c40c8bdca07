import json
from datetime import UTC, datetime

import pytest

from cortex_memory.daemon.text.reversal import reverses, stands_beside
from cortex_memory.daemon.text.wording import read_statement, statement
from cortex_memory.protocol.curation import Conflicts
from cortex_memory.protocol.memories import Memory
from tests.daemons import settle


def judged(old, new, **fields):
    now = datetime.now(UTC)
    common = {"id": "m", "key": "m", "kind": "decision", "at": now, "updated_at": now}
    return reverses(
        statement(Memory(title=new, **common, **fields)), statement(Memory(title=old, **common)), True
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("We use npm", "We use pnpm"),
        ("Use Helm for deployments", "Use Kustomize for deployments"),
        ("Queue jobs in Redis", "Use SQS instead of Redis"),
        ("Bundle with webpack", "Switch from webpack to Vite"),
        ("Commit generated files", "Never commit generated files"),
        ("Enable source maps in production", "Disable source maps in production"),
        ("The request timeout is 30 seconds", "The request timeout is 10 seconds"),
        ("Cache avatars in Varnish", "Varnish is removed"),
        ("Use poetry rather than uv", "Manage environments with uv"),
        ("Sessions are stored in Redis", "Sessions now live in Postgres"),
        ("Use GitHub Actions for CI", "Switch CI to Buildkite"),
    ],
)
def test_wording_that_reverses(old, new):
    assert judged(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Use Redis for sessions", "Use Redis for rate limits"),
        ("Use Redis for sessions", "Use Postgres for orders"),
        ("Read timeouts are 5 seconds", "Write-behind flushes are 9 seconds apart"),
        ("Admin tokens expire after 5 minutes", "Guest tokens expire after 9 minutes"),
        ("Step 12 of the rollout", "Step 13 of the rollout"),
        ("Use Vite instead of webpack", "Remove webpack"),
        ("Bundle with Vite", "Vite now splits vendor chunks"),
        ("We use pnpm", "We use pnpm"),
        ("Use PostgreSQL for the main database", "Run database migrations with Flyway"),
        ("Use GitHub Actions for CI", "CI now caches dependencies"),
    ],
)
def test_wording_that_does_not(old, new):
    assert not judged(old, new)


def test_a_rejected_alternative_reverses_the_decision_for_it():
    assert judged("Test with Mocha", "Test with Ava", alternatives=["Mocha: too slow"])


def test_a_switch_reverses_the_choice_that_its_reason_names():
    assert judged("Use npm for packages", "Switch to pnpm", body="npm installs are slow.")
    assert not judged("Use npm for packages", "Switch to Vite", body="Builds are slow.")


def test_a_choice_in_lower_case_does_not_build_on_a_named_one():
    old, new = (
        read_statement("Authenticate with JWT"),
        read_statement("Use session cookies for authentication"),
    )
    assert not stands_beside(new, old)


@pytest.fixture
def pair(cortex):
    old = cortex.write(
        "decision", title="Use npm for packages", body="Packages install fine", at="2025-01-01"
    )
    new = cortex.write("decision", title="Use pnpm for packages", at="2025-06-01")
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


def test_a_short_subject_is_found_behind_newer_notes_that_hold_its_letters(cortex):
    old = cortex.write("decision", title="Use GitHub Actions for CI")
    for thing in ("Pricing", "Invoicing", "Tracing", "Policies", "Decimals", "Capacity"):
        cortex.write("decision", title=f"{thing} matters")
    new = cortex.write("decision", title="Switch CI to Buildkite")
    assert [rival.id for rival in new.may_replace] == [old.id]


def test_order_of_arrival_does_not_matter(cortex):
    lines = [("Deploy with Kustomize", "2025-06-01"), ("Deploy with Helm", "2025-01-01")]
    notes = (json.dumps({"kind": "decision", "title": title, "at": at}) for title, at in lines)
    cortex.import_lines("\n".join(notes).encode())
    settle(cortex)
    [found] = cortex.get("/conflicts", Conflicts).conflicts
    assert (found.older.title, found.newer.title) == ("Deploy with Helm", "Deploy with Kustomize")


def test_commits_episodes_series_and_separate_folders_are_not_marked(cortex):
    records = []
    for n in range(8):
        title = f"Bump the version to 1.{n}"
        records += [
            {"kind": "change", "repository": "r", "sha": str(n) * 40, "what": title, "origin": "import"},
            {"kind": "episode", "title": title},
            {"kind": "knowledge", "title": title},
        ]
    records += [
        {"kind": "decision", "title": f"Test with {tool}", "paths": [tool]} for tool in ("Jest", "Ava")
    ]
    lines = (json.dumps(record | {"at": f"2025-01-{day:02}"}) for day, record in enumerate(records, 1))
    cortex.import_lines("\n".join(lines).encode())
    settle(cortex)
    assert cortex.get("/conflicts", Conflicts).total == 0


def test_a_later_decision_on_the_subject_comes_first_unmarked_unless_the_older_is_asked_for(cortex):
    old = cortex.write("decision", title="Dashboard updates arrive by polling the server", at="2025-01-01")
    new = cortex.write("decision", title="Sockets push dashboard updates", at="2025-06-01")
    cortex.write("decision", title="Invoices are immutable", at="2025-09-01")
    settle(cortex)
    assert listed(cortex, "how do dashboard updates arrive?")[:2] == [
        (new.id, "active", None),
        (old.id, "active", None),
    ]
    assert listed(cortex, old.title)[0][0] == listed(cortex, old.id)[0][0] == old.id
