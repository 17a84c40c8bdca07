"""The first promise: a program written against the release keeps working."""

import json

from tests.daemons import TOKEN
from tests.released import release, surface


def broken(old, new):
    for name, before in old.items():
        if name not in new:
            yield f"{name} is gone"
            continue
        for offer in sorted(set(before["offers"]) - set(new[name]["offers"])):
            yield f"{name} no longer has: {offer}"
        for need in sorted(set(new[name]["needs"]) - set(before["needs"])):
            # An old caller never sends a new object, so that one may require fields of its own.
            holder = need.rpartition(".")[0]
            if "." not in holder or f"{holder} is object" in before["offers"]:
                yield f"{name} now requires {need}"


def lost(old, new, place):
    """The fields of `old` that `new` lacks, or holds as another type. Their values may differ."""
    if old is None or new is None:
        return []
    if type(old) is not type(new):
        return [f"{place} is no longer a {type(old).__name__}"]
    found = []
    if isinstance(old, dict):
        for name, value in old.items():
            found += lost(value, new[name], f"{place}.{name}") if name in new else [f"{place}.{name} is gone"]
    if isinstance(old, list) and old and new:
        # Kinds of memory differ in their fields and may come in any order, so the closest pair counts.
        found = min((lost(before, after, f"{place}[]") for before in old for after in new), key=len)
    return found


def read(path):
    return json.loads(path.read_text())


def test_every_command_flag_route_tool_setting_and_method_is_still_there(kept):
    assert list(broken(read(kept / "surface.json"), surface.describe())) == []


def test_the_comparisons_notice_a_break_and_allow_an_addition():
    old = {"a": {"offers": ["--x alone"], "needs": []}, "b": {"offers": [], "needs": []}}
    new = {"a": {"offers": ["--y alone"], "needs": ["body.z", "body.new.z"]}}
    assert list(broken(old, new)) == ["a no longer has: --x alone", "a now requires body.z", "b is gone"]
    assert lost({"hits": [{"id": "a"}]}, {"hits": [{"id": "b", "more": 1}]}, "") == []
    assert lost({"hits": [{"id": "a", "n": 1}]}, {"hits": [{"n": "1"}]}, "") == [
        ".hits[].id is gone",
        ".hits[].n is no longer a int",
    ]


def test_a_program_for_the_release_runs_on_todays_code(kept, daemon, cortex, tmp_path):
    release.run_program(None, tmp_path, daemon.url, TOKEN, cortex.project)
    assert lost(read(kept / "replies.json"), read(tmp_path / "replies.json"), "replies") == []


def test_the_released_client_commands_shim_and_hook_work_with_todays_daemon(
    released_code, daemon, cortex, tmp_path
):
    release.run_program(released_code, tmp_path, daemon.url, TOKEN, cortex.project)
    assert cortex.memory("refunds").status == "blocked"
