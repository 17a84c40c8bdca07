"""The terminal, a tool, a hook and the page show the same memories with the same marks."""

import html
import json
import re

import pytest

from tests.shims import Shim


@pytest.fixture
def shop(repo, cortex, cli):
    """A file with a risk, a reverted change, two decisions in conflict and an overdue promise."""
    repo.commit("Add payments", {"pay.py": "def charge():\n    send()\n"})
    cli("register", "--why", "Cards are charged at checkout", "--risk", "A second send bills twice")
    risky = cortex.memory(repo.head)
    repo.commit("Retry charges", {"pay.py": "def charge():\n    send()\n    retry()\n"})
    cli("register", "--why", "The gateway drops calls")
    tried = cortex.memory(repo.head)
    repo.git("revert", "--no-commit", "HEAD")
    revert = repo.commit(f"Revert retries\n\nThis reverts commit {tried.sha}.\n\nCustomers paid twice")
    cli("sync")
    older = cortex.write("decision", title="Charges go through Stripe", paths=["pay.py"], author="Ann Lee")
    newer = cortex.write("decision", title="Adyen takes the card payments", paths=["pay.py"])
    cortex.relate(source=newer.id, target=older.id, type="contradicts")
    promise = cortex.write("commitment", title="Log failed charges", paths=["pay.py"], due="2020-01-01")
    return {
        risky.id: ["Risk: A second send bills twice"],
        tried.id: [f"reverted by {revert[:10]}: Customers paid twice"],
        older.id: [f"possibly outdated by {newer.id}: Adyen takes the card payments", "Ann Lee"],
        newer.id: [],
        promise.id: ["overdue"],
    }


def lines_by_id(text):
    return {found[1]: found[0] for found in re.finditer(r"(?m)^\W*\[(m_\w+)\] .*", text.replace("\\", ""))}


def rows_by_id(page):
    rows = {}
    for row in re.findall(r'(?s)<li class="(?:row|box)">.*?</li>', page):
        if not (link := re.search(r"/memories/(m_\w+)", row)):
            continue  # a remark
        id = link[1]
        assert id not in rows, "a memory stands once"
        rows[id] = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", row)).split())
    return rows


def assert_marked(shown, expected):
    for id, marks in expected.items():
        assert all(mark in shown[id] for mark in marks), (marks, shown[id])
        if not marks:
            assert not re.search("outdated|reverted|overdue", shown[id])


def test_a_files_briefing_is_the_same_everywhere(shop, cli, repo, daemon, cortex):
    event = {
        "hook_event_name": "PostToolUse",
        "session_id": "one",
        "cwd": str(repo.path),
        "tool_name": "Read",
        "tool_input": {"file_path": str(repo.path / "pay.py")},
    }
    hook = json.loads(cli("hook", input=json.dumps(event), env={"CORTEX_HOOK_SECONDS": "60"}).stdout)
    with Shim(repo.path) as shim:
        tool = lines_by_id(shim.call("get_project_context", paths=["pay.py"]))
    terminal = lines_by_id(cli("brief", "pay.py").stdout)
    page = rows_by_id(daemon.http.get(f"/ui/{cortex.project}/files?path=pay.py").text)

    assert (
        list(terminal)
        == list(tool)
        == [item.id for item in cortex.context(paths=["pay.py"]).items if item.id]
    )
    assert page.keys() == terminal.keys()  # the page orders those with lines by line
    for shown in (terminal, tool, page, lines_by_id(hook["hookSpecificOutput"]["additionalContext"])):
        assert_marked(shown, shop)


def test_why_review_search_and_lists_carry_the_same_marks(shop, cli, repo, daemon, cortex):
    _, tried, older, newer, _ = shop
    decisions = {id: shop[id] for id in (older, newer)}
    assert_marked(lines_by_id(cli("why", "pay.py").stdout), decisions | {tried: shop[tried]})
    assert_marked(lines_by_id(cli("recent").stdout), decisions | {tried: shop[tried]})
    assert_marked(rows_by_id(daemon.http.get(f"/ui/{cortex.project}/decisions").text), decisions)
    repo.commit("Tidy", {"pay.py": "def charge():\n    send()\n\n"})
    assert_marked(lines_by_id(cli("review", "HEAD^..HEAD").stdout), decisions)

    page = daemon.http.get(f"/ui/{cortex.project}/search?q=retry+charges+gateway").text
    for shown in (lines_by_id(cli("search", "retry charges gateway").stdout), rows_by_id(page)):
        assert_marked(shown, {tried: [*shop[tried], "Test"]})


def test_imported_history_is_the_main_lines_and_no_other_branchs(repo, cli, daemon, cortex):
    repo.commit("Retry charges", {"pay.py": "retry()\n"})
    cli("sync")
    imported = cortex.memory(repo.head)
    note = cortex.write("knowledge", title="Retry refunds", branch="topic")
    for branch, expected in (("master", imported), ("topic", note)):
        shown = [
            lines_by_id(cli(*command, "--branch", branch).stdout)
            for command in (["search", "retry"], ["recent"])
        ]
        for view in ("search?q=retry&", "activity?"):
            shown.append(rows_by_id(daemon.http.get(f"/ui/{cortex.project}/{view}branch={branch}").text))
        assert [each.keys() & {imported.id, note.id} for each in shown] == [{expected.id}] * 4
