import json
import shlex
import tomllib

import json5
import pytest

from cortex_memory import integrations
from cortex_memory.integrations.wiring import plan, repository
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.wire import Wire
from cortex_memory.protocol.errors import Invalid

LAUNCH = Launch("/opt/my tools/cortex", {"CORTEX_HOME": "/srv/memory"})
OTHER = '{\n  "mcpServers": {\n    "db": {"command": "db-mcp", "env": {"URL": "http://db/é"}}\n  }\n}\n'
SAVED_AS = {
    "plain": OTHER,
    "comments": "// ours\n" + OTHER.replace("}}\n", "}} // the database\n    /* more to come */\n"),
    "trailing comma": OTHER.replace("}}\n", "}},\n"),
    "bom": "\ufeff" + OTHER,
    "crlf": OTHER.replace("\n", "\r\n"),
    "mixed line endings": OTHER.replace("\n", "\r\n", 2),
    "one line": json.dumps(json.loads(OTHER)),
    "no servers": '{"mcpServers": {}}',
    "empty object": "{ }\n",
    "empty file": "",
    "only a comment": "// nothing yet",
}


@pytest.fixture
def site(tmp_path):
    (tmp_path / "repo/.git/objects").mkdir(parents=True)
    return plan.Site(tmp_path / "repo", tmp_path / "repo/.git")


def run(action, site, launch=LAUNCH):
    wire = Wire(site, launch)
    planned = action(site, [edit for client in integrations.load_all() for edit in client.edits(wire)])
    planned.apply()
    return planned


def put(site, name, text):
    path = site.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def tree(site):
    return {path: path.is_file() and path.read_bytes() for path in site.root.rglob("*")}


def test_only_planned_files_change_and_uninstall_leaves_no_trace(site):
    before = tree(site)
    planned = run(plan.install, site)
    assert {path for path, data in tree(site).items() if data} == {c.edit.path for c in planned.changes}
    assert run(plan.install, site).changes == []
    run(plan.uninstall, site)
    assert tree(site) == before


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_config_keeps_everything_else_however_it_was_saved(site, text):
    path = put(site, ".mcp.json", text)
    before = tree(site)
    assert run(plan.install, site).refusals == []
    written = path.read_bytes().decode()
    servers = json5.loads(written)["mcpServers"]
    assert servers.pop("cortex")["env"] == {"CORTEX_HOME": "/srv/memory"}
    assert servers == (json.loads(OTHER)["mcpServers"] if "db-mcp" in text else {})
    rest = iter(written)
    assert all(character in rest for character in text.replace(" ", "")), "something was deleted"
    assert written.startswith("\ufeff") == text.startswith("\ufeff")
    assert run(plan.install, site).changes == []
    run(plan.uninstall, site)
    assert tree(site) == before


def test_new_lines_end_like_the_others(site):
    path = put(site, ".mcp.json", SAVED_AS["crlf"])
    run(plan.install, site)
    assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")


@pytest.mark.parametrize(
    "text",
    [
        '# mine\nmodel = "m"  # fast',
        '[mcp_servers.db]\ncommand = "db"\n\n# profiles\n[profiles.x]\nmodel = "m"\n',
        '\ufeff[mcp_servers]\r\ndb = { command = "db" }\r\n',
        'mcp_servers = { db = { command = "db" } }\n',
    ],
)
def test_toml_keeps_everything_else(site, text):
    path = put(site, ".codex/config.toml", text)
    assert run(plan.install, site).refusals == []
    written, old = tomllib.loads(path.read_text("utf-8-sig")), tomllib.loads(text.lstrip("\ufeff"))
    assert written["mcp_servers"].pop("cortex")["args"] == ["mcp"]
    assert written == {"mcp_servers": {}} | old
    assert run(plan.install, site).changes == []
    run(plan.uninstall, site)
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{\n"mcpServers": {\n"a": {}\n"b": {}}}', "line 4"),
        ("[]", "does not hold an object"),
        ('{"mcpServers": []}', "`mcpServers` is not an object"),
        ('{"mcpServers": {}, "mcpServers": {}}', "Duplicate key"),
        ('{"mcpServers": {"cortex": {"command": "other"}}}', "already has a server named cortex"),
        (OTHER.encode("utf-16"), "UTF-8"),
        ("[" * 5000, "nested too deeply"),
        (" " * 2**21, "over 1 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unsafe_file_is_left_alone_and_the_rest_is_wired(site, text, reason):
    path = put(site, ".mcp.json", text)
    before = path.read_bytes()
    [refusal] = run(plan.install, site).refusals
    assert reason in refusal.reason
    assert (site.root / ".cursor/mcp.json").exists()
    run(plan.uninstall, site)
    assert path.read_bytes() == before


def test_a_new_table_never_swallows_the_keys_after_it(site):
    path = put(site, ".codex/config.toml", 'mcp_servers.db.command = "db"\nmodel = "m"\n')
    run(plan.install, site)
    assert tomllib.loads(path.read_text())["model"] == "m"


def test_a_link_stays_a_link_and_permissions_stay(site):
    target = put(site, "config/mcp.json", OTHER)
    target.chmod(0o600)
    (site.root / ".mcp.json").symlink_to("config/mcp.json")
    run(plan.install, site)
    assert (site.root / ".mcp.json").is_symlink()
    assert "cortex" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600


def test_two_clients_may_share_one_file_through_a_link(site):
    path = put(site, ".mcp.json", SAVED_AS["no servers"])
    (site.root / ".cursor").mkdir()
    (site.root / ".cursor/mcp.json").symlink_to("../.mcp.json")
    run(plan.install, site)
    assert run(plan.install, site).changes == []
    run(plan.uninstall, site)
    assert path.read_text() == SAVED_AS["no servers"]


def test_a_link_out_of_the_repository_is_not_followed(site, tmp_path):
    (tmp_path / "shared.json").write_text(OTHER)
    (site.root / ".mcp.json").symlink_to(tmp_path / "shared.json")
    [refusal] = run(plan.install, site).refusals
    assert "outside the repository" in refusal.reason
    assert (tmp_path / "shared.json").read_text() == OTHER


def test_other_hooks_survive_a_move_and_an_uninstall(site):
    theirs = {"hooks": [{"type": "command", "command": "echo 'cortex hook"}]}
    text = json.dumps({"permissions": {"allow": ["Read"]}, "hooks": {"Stop": [theirs]}}, indent=2)
    path = put(site, ".claude/settings.local.json", text)
    run(plan.install, site, Launch("cortex"))
    run(plan.install, site)
    first, ours = json.loads(path.read_text())["hooks"]["Stop"]
    assert first == theirs
    assert shlex.split(ours["hooks"][0]["command"]) == [LAUNCH.program, "hook"]
    run(plan.uninstall, site)
    assert path.read_text() == text


def test_what_the_user_adds_to_our_entry_is_kept_and_stale_variables_go(site):
    run(plan.install, site)
    path = site.root / ".gemini/settings.json"
    path.write_text(path.read_text().replace('"env": {', '"trust": true, "env": {"LANG": "C",'))
    run(plan.install, site, Launch("cortex"))
    entry = json.loads(path.read_text())["mcpServers"]["cortex"]
    assert entry == {"command": "cortex", "args": ["mcp"], "trust": True, "env": {"LANG": "C"}}


def test_uninstall_keeps_what_was_added_since(site):
    path = put(site, ".mcp.json", SAVED_AS["no servers"])
    run(plan.install, site)
    path.write_text(path.read_text().replace('"cortex": {', '"db": {}, "cortex": {'))
    run(plan.uninstall, site)
    assert json.loads(path.read_text()) == {"mcpServers": {"db": {}}}


def test_a_skill_that_the_user_took_over_is_theirs(site):
    path = put(site, ".claude/skills/cortex-log/SKILL.md", "My own words")
    run(plan.install, site)
    run(plan.uninstall, site)
    assert path.read_text() == "My own words"


def test_clients_are_found_or_chosen(site, monkeypatch):
    monkeypatch.setenv("PATH", "")
    put(site, ".cursor/rules", "")
    assert [client.name for client in repository.choose(site)] == ["claude", "cursor"]
    assert [client.name for client in repository.choose(site, ["Codex,vscode"])] == ["codex", "vscode"]
    with pytest.raises(Invalid, match="Choose from claude"):
        repository.choose(site, ["emacs"])


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        (".codex/hooks.json", {"hooks": {"Stop": [{"hooks": [{"command": "cortex hook codex && make"}]}]}}),
        (".gemini/settings.json", {"ui": {}, "hooks": {"AfterAgent": [{"hooks": [{"command": "make"}]}]}}),
        (".cursor/hooks.json", {"version": 1, "hooks": {"stop": [{"command": "make"}]}}),
        (".cursor/hooks.json", {"version": 1, "hooks": {}}),
    ],
)
def test_each_client_s_own_hooks_stay_and_ours_are_there_once(site, name, theirs):
    text = "// ours\r\n" + json.dumps(theirs, indent=4).replace("\n", "\r\n")
    path = put(site, name, text)
    run(plan.install, site, Launch("/old/cortex"))
    assert run(plan.install, site).refusals == []
    hooks = json5.loads(path.read_text())["hooks"]
    assert all(hooks[event][:-1] == groups for event, groups in theirs["hooks"].items())
    assert "/old/" not in path.read_text()
    run(plan.uninstall, site)
    assert path.read_bytes() == text.encode()


def test_codex_gives_a_slow_start_time_and_the_user_may_change_that(site):
    run(plan.install, site)
    config = site.root / ".codex/config.toml"
    written = config.read_text()
    assert tomllib.loads(written)["mcp_servers"]["cortex"]["startup_timeout_sec"] == 120
    for theirs in ("startup_timeout_sec = 5\n", ""):
        config.write_text(written.replace("startup_timeout_sec = 120\n", theirs))
        assert run(plan.install, site).changes == []
