import json


def test_a_colleague_logs_in_with_a_token_until_it_is_revoked(cli, daemon, cortex, tmp_path):
    name = cortex.project
    cortex.write("knowledge", title="Shared knowledge")
    token = cli("token", "create", name).stdout
    colleague = {"CORTEX_HOME": str(tmp_path / "colleague"), "CORTEX_SERVER": "", "CORTEX_TOKEN": ""}
    assert "wrong" in cli("login", daemon.url, input="guess", env=colleague, check=False).stderr
    assert not (tmp_path / "colleague" / "config.toml").exists()
    assert f"reads {name}" in cli("login", daemon.url, input=token, env=colleague).stdout
    assert "owner  created" in cli("audit", env=colleague).stdout
    assert f"{name}: [m_" in cli("projects", "search", "shared", "knowledge", env=colleague).stdout
    cli("token", "revoke", name)
    [listed] = [
        each for each in json.loads(cli("token", "list", "--json").stdout)["tokens"] if each["name"] == name
    ]
    assert listed["used_at"] and listed["revoked_at"]
    assert "revoked" in cli("projects", "list", env=colleague, check=False).stderr


def test_login_sends_no_token_in_the_clear(cli):
    assert "unencrypted" in cli("login", "http://cortex.invalid", check=False).stderr


def test_merge_and_delete_ask_first(cli, daemon, cortex):
    cortex.write("knowledge", title="Moves")
    with daemon.client() as other:
        other.write("knowledge", title="Stays")
        asked = cli("projects", "merge", cortex.project, other.project, check=False)
        assert ("1 memory" in asked.stdout, "--yes" in asked.stderr, other.status().memories) == (
            True,
            True,
            1,
        )
        cli("projects", "merge", cortex.project, other.project, "--yes")
        cli("projects", "rename", other.project, cortex.project)
    assert "2 memories" in cli("projects", "delete", cortex.project, check=False).stderr
    cli("projects", "delete", cortex.project, "--yes")
    assert cortex.project not in cli("projects", "list").stdout
