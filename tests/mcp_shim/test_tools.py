import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.repos import Repo
from tests.shims import Shim

DEFAULT = """register_change add_knowledge add_decision upsert_feature search_knowledge get_recent_changes
get_project_context get_patterns check_feature_exists recall check_changes supersede"""


def test_the_tool_list_is_small_flat_and_needs_no_daemon(tmp_path):
    with Shim(tmp_path) as shim:
        tools = shim.request("tools/list")["tools"]
    assert [tool["name"] for tool in tools] == DEFAULT.split()
    assert len(json.dumps(tools)) < 7000
    assert len(shim.hello["instructions"]) < 500
    assert all("English" in tool["description"] for tool in tools[:4])
    for tool in tools:
        assert "outputSchema" not in tool
        assert "cwd" in tool["inputSchema"]["properties"]
        for schema in tool["inputSchema"]["properties"].values():
            assert schema.keys() <= {"type", "items", "description"}
            assert isinstance(schema["type"], str)
            assert ("items" in schema) == (schema["type"] == "array")


def test_one_agent_registers_and_another_finds_the_reason(shim, repo, cortex):
    sha = repo.commit("Retry", {"pay/retry.py": "ATTEMPTS = 3\n"})
    reply = shim.call(
        "register_change", what="Retry charges", why="The gateway drops calls", risks="Slow, at times"
    )
    assert sha[:10] in reply and "main" in reply and cortex.project in reply
    change = cortex.memory(sha)
    assert (change.files, change.risks, change.agent) == (["pay/retry.py"], ["Slow, at times"], "test-agent")

    with Shim(repo.path / "pay") as other:
        assert change.id in other.call("search_knowledge", query="why does the gateway need retries?")
        assert "+ATTEMPTS = 3" in other.call("recall", ref=sha[:7])
        assert "drops calls" in other.call("get_recent_changes")
        assert "Slow, at times" in other.call("get_project_context", paths=["retry.py"])
        assert other.call("search_knowledge", query="kitten adoption").startswith("Nothing recorded")


def test_features_patterns_prompts_and_the_resource(shim, cortex):
    shim.call("upsert_feature", key="sso", title="Single sign-on", status="in progress", remaining=["SAML"])
    shim.call("add_knowledge", title="Wrap errors at the edge", category="pattern")
    shim.call("add_knowledge", title="Errors are swallowed in cron", category="gotcha")
    shim.call("add_decision", title="Sessions live in cookies", choice="No server state", paths=["auth/"])

    assert "Remaining: SAML" in shim.call("check_feature_exists", query="single sign-on")
    assert "No such feature" in shim.call("check_feature_exists", query="dark mode")
    for patterns in (shim.call("get_patterns"), shim.call("get_patterns", query="errors")):
        assert "Wrap errors" in patterns and "cron" not in patterns

    [resource] = shim.request("resources/list")["resources"]
    assert resource["uri"] == f"cortex://context/{cortex.project}"
    assert "No server state" in shim.request("resources/read", uri=resource["uri"])["contents"][0]["text"]
    for name, arguments, wanted in (
        ("analyze-impact", {"change": "move auth/session.py to JWT"}, "No server state"),
        ("whats-left-for-feature", {"feature": "single sign-on"}, "SAML"),
    ):
        assert (
            wanted
            in shim.request("prompts/get", name=name, arguments=arguments)["messages"][0]["content"]["text"]
        )
    assert "feature" in shim.request("prompts/get", name="whats-left-for-feature")["message"]


def test_arguments_are_coerced_by_their_declared_type(shim, cortex):
    for sent, stored in (('["a","b"]', ["a", "b"]), ("a,b", ["a", "b"]), ("a", ["a"])):
        shim.call("add_knowledge", key="12e4567", title="null", body='{"a":1}', tags=sent)
        note = cortex.memory("12e4567")
        assert (note.title, note.body, note.tags) == ("null", '{"a":1}', stored)
    shim.call("add_knowledge", key="odd", title="nul \u0000 half \ud83d whole \U0001f600")
    assert cortex.memory("odd").title.endswith("whole \U0001f600")
    shim.call("get_recent_changes", limit="5")
    shim.call("add_knowledge", title="Blanks", body="", category="", key="", tags="", supersedes="", cwd="")
    assert "planned" in shim.call("upsert_feature", key="sso", title="SSO", status="")
    assert shim.call("get_project_context", budget=5) == "Budget too small."

    assert "limit: 5" in shim.call("get_recent_changes", limit="many", fails=True)
    assert "needs title" in shim.call("add_decision", fails=True)
    assert "It takes: query" in shim.call("search_knowledge", q="x", fails=True)
    assert "recall" in shim.call("remember_this", fails=True)
    for sha in ("1234567", "12e4567"):
        assert f"No commit '{sha}'" in shim.call("register_change", what="Unknown", sha=sha, fails=True)
    assert "1 KB" in shim.call("recall", ref="x" * 100_000, fails=True)
    assert "10 KB" in shim.call("search_knowledge", query="x" * 11_000, fails=True)


def test_replies_stay_short_however_large_the_memories(shim, cortex):
    diff = "".join(f"+line {number} of a long diff\n" for number in range(4500))
    for number in range(50):
        words = {"what": f"Tune cache {number} " * 30, "why": "The cache thrashed. " * 200}
        change = cortex.register_change(
            repository="shop", sha=f"{number:x}".ljust(40, "e"), diff=diff, **words
        )
    assert len(shim.call("search_knowledge", query="cache thrashed").encode()) <= 2800
    assert len(shim.call("search_knowledge", query="cache thrashed", limit=20).encode()) <= 7000
    first = shim.call("recall", ref=change.id)
    assert len(first.encode()) < 13_000 and "page=2" in first
    assert "diff cut at 64 KB" in shim.call("recall", ref=change.id, page=6)


def test_each_call_may_name_its_folder(wired, repo, tmp_path, cortex):
    repo.commit("Start", {"a.py": "1\n"})
    repo.git("worktree", "add", "-b", "side", tmp_path / "side")
    sha = Repo(tmp_path / "side").commit("Side", {"b.py": "2\n"})
    with Shim(tmp_path, env={"CORTEX_PROJECT": ""}) as above:
        assert "repo, side" in above.call("register_change", what="Which?", fails=True)
    with Shim(repo.path) as shim:
        assert "on side" in shim.call("register_change", what="Side work", cwd=str(tmp_path / "side"))
    assert cortex.memory(sha).files == ["b.py"]


def test_a_write_is_spooled_while_the_daemon_is_away(wired, repo, cortex):
    # A bare handler answers 501, like a proxy with no daemon behind it.
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        with Shim(repo.path, env={"CORTEX_SERVER": f"http://127.0.0.1:{proxy.server_port}"}) as shim:
            assert "spooled" in shim.call("add_knowledge", title="Kept for later")
            assert "spooled" in shim.call("add_decision", title="Rotate", alternatives=["PASSWORD=hunter2"])
            assert "CORTEX_SERVER" in shim.call("get_recent_changes", fails=True)
        proxy.shutdown()
    spooled = "".join(path.read_text() for path in cortex.settings.home.glob("spool/*/*/*.json"))
    assert "Rotate" in spooled and "hunter2" not in spooled


def test_patterns_include_what_failed_before(wired, repo):
    with Shim(repo.path) as shim:
        shim.call("add_knowledge", title="Caching invoices in Redis went stale", category="dead_end")
        assert "went stale" in shim.call("get_patterns", query="caching invoices in Redis")
        assert "(failed_attempt" in shim.call("get_patterns")
        shim.call("add_decision", title="Use rich for help", status="rejected")
        assert "rejected" in shim.call("get_patterns", query="rich help") and "rich" in shim.call(
            "get_patterns"
        )
