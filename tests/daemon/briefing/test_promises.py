from cortex_memory.client import operations, remembering
from cortex_memory.protocol.memories import PERSONAL
from tests.daemons import Daemon


def test_a_commitment_leads_once_it_is_due_and_leaves_once_it_is_done(cortex):
    promise = cortex.write("commitment", title="Rotate the keys", due="2025-03-02T12:00+00:00")
    assert "## Open commitments\n- [" in cortex.context("unrelated work", now="2025-01-01").text
    assert cortex.context(now="2025-03-01").text.startswith(f"## Focus and commitments due\n- [{promise.id}]")
    assert "due 2025-03-02) [overdue]" in cortex.context(paths=["a.py"], now="2025-03-03").text
    operations.close_commitment(cortex, promise.id)
    assert promise.id not in cortex.context(now="2025-03-03").shown


def test_a_due_date_lasts_through_its_day(cortex):
    due = cortex.write("commitment", title="Ship", due="2025-03-02").due.astimezone()
    assert (due.day, due.hour) == (2, 23)


def test_a_trigger_fires_for_its_files_only(cortex):
    promise = cortex.write("commitment", title="Drop the v1 shim", paths=["src/pay"])
    assert f"next touched\n- [{promise.id}]" in cortex.context(paths=["src/pay/card.py"]).text
    assert promise.id not in cortex.context(paths=["src/auth.py"]).shown
    assert promise.id in cortex.context().shown


def test_a_new_focus_replaces_the_old_even_a_closed_one(cortex):
    cortex.write("commitment", **remembering.focus("Checkout"))
    operations.close_commitment(cortex, "focus")
    assert "Checkout" not in cortex.context().text
    focus = cortex.write("commitment", **remembering.focus("Refunds"))
    assert f"- [{focus.id}] Focus: Refunds" in cortex.context("anything").text


def test_the_personal_scope_joins_every_briefing_but_no_search(dsn, tmp_path):
    with Daemon(dsn, tmp_path) as daemon, daemon.client(PERSONAL) as personal, daemon.client() as cortex:
        liking = personal.write("knowledge", title="I prefer short commit subjects")
        assert liking.id in cortex.context().shown and liking.id in cortex.context("refunds").shown
        assert not cortex.search("short commit subjects").hits
        assert cortex.ask("Which commit subjects do I prefer?").citations[0].personal
