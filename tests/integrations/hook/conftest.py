import json

import pytest

PATIENT = {"CORTEX_HOOK_SECONDS": "120"}


@pytest.fixture
def fire(cli, repo):
    """Sends one of Claude Code's events to the real command, and gives whatever it says."""

    def fire(name, env=None, cwd=None, session="s1", **fields):
        event = {"hook_event_name": name, "session_id": session, "cwd": str(cwd or repo.path)} | fields
        done = cli("hook", input=json.dumps(event, ensure_ascii=False), env=PATIENT | (env or {}))
        assert "CORTEX_SERVER" in (env or {}) or not done.stderr
        output = json.loads(done.stdout or "{}")
        context = output.get("hookSpecificOutput", {}).get("additionalContext", "")
        return output.get("systemMessage") or output.get("reason") or context

    return fire
