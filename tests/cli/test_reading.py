import json
import subprocess
import sys


def test_a_bare_date_is_the_callers_day(cli, cortex):
    note = cortex.write("knowledge", title="Night deploy", at="2026-03-02T00:30:00+09:00")

    def found(command, day, zone):
        reply = json.loads(cli(*command, "--since", day, "--until", day, "--json", env={"TZ": zone}).stdout)
        return [item["id"] for item in reply.get("hits") or reply.get("memories", [])]

    for command in (["recent"], ["search", "deploy"]):
        assert found(command, "2026-03-02", "JST-9") == [note.id]
        assert found(command, "2026-03-02", "UTC") == []


def test_show_prints_stored_text_as_text(cli, cortex):
    note = cortex.write("knowledge", title="Colours", body="[bold]\x1b[2Jplain")
    assert "[bold][2Jplain" in cli("show", note.id).stdout
    assert json.loads(cli("show", note.id, "--json").stdout)["body"] == note.body
    failed = cli("show", "m_missing", check=False)
    assert (failed.returncode, failed.stderr.startswith("cortex: No memory m_missing")) == (1, True)


def test_watch_prints_what_is_registered_after_it_starts(wired, cortex):
    cortex.register_change(repository="shop", sha="aaaaaaa", what="Before")
    command = [sys.executable, "-m", "cortex_memory.cli", "watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
        try:
            assert "Watching" in watch.stderr.readline()
            cortex.register_change(repository="shop", sha="bbbbbbb", what="After")
            assert json.loads(watch.stdout.readline())["what"] == "After"
        finally:
            watch.terminate()
