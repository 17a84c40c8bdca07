import re

from tests.daemons import settle
from tests.shims import Shim


def id_in(text):
    return re.search(r"m_\w{11}", text)[0]


def test_an_agent_is_told_of_a_reversal_and_curates(wired, repo, cortex):
    with Shim(repo.path, "--tools", "curate") as shim:
        old = id_in(shim.call("add_decision", title="Deploy with Helm"))
        reply = shim.call("add_decision", title="Deploy with Kustomize instead of Helm")
        new = id_in(reply)
        assert f"It may replace:\n[{old}] Deploy with Helm" in reply
        settle(cortex)
        assert f"possibly outdated by {new}" in shim.call("search_knowledge", query="deploy with Helm")
        assert f"older [{old}]" in shim.call("get_conflicts")
        assert f"Retired: [{old}]" in shim.call("supersede", old=[old], by=new)
        assert f"[replaces {old}: Deploy with Helm]" in shim.call("search_knowledge", query="Helm")
        assert f"Restored: [{old}]" in shim.call("supersede", old=[old], by=new, undo=True)
        shim.call("resolve_conflict", outdated=old, current=new)
        assert f"{new} supersedes {old}" in shim.call("get_links", id=new)

        shim.call("edit_memory", id=new, revision=1, body="Overlays are simpler")
        assert "revision 2" in shim.call("edit_memory", id=new, revision=1, body="Lost", fails=True)
        assert "Revision: 2" in shim.call("recall", ref=new)
        shim.call("mark_helpful", id=new)
        shim.call("pin_memory", id=new)
        shim.call("forget_memory", id=old, reason="Never shipped")
        assert (cortex.memory(new).pinned, cortex.memory(old).status) == (True, "forgotten")

        for n, place in enumerate(("uploads", "billing", "login")):
            cortex.register_change(repository="r", sha=str(n) * 40, what=f"Fix stale cache in {place}")
        assert "proposed: Recurring fix: stale cache" in shim.call("reflect")
        listed = shim.call("get_patterns")
        assert "proposed" in listed
        shim.call("review_proposal", id=id_in(listed), accept=True)
        assert "proposed" not in shim.call("get_patterns", query="stale cache")
        assert "implements" in shim.call("relate", source=new, target=id_in(listed), type="implements")
