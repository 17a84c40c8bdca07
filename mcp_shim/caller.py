"""Who makes a call, and from where. Clients say little of that themselves, so hooks leave notes."""

import os
from pathlib import Path
from typing import Any

from cortex_memory.client.git.checkout import find_root
from cortex_memory.client.history.meant import Caller
from cortex_memory.home.whereabouts import Whereabouts

# From a client's name for itself to the one under which its hooks and transcripts write.
_AGENTS = {
    "claude-code": "claude-code",
    "codex": "codex",
    "copilot": "copilot",
    "github-copilot": "copilot",
    "gemini-cli": "gemini",
    "opencode": "opencode",
    "cursor": "cursor",
    "Visual Studio Code": "vscode",
}
# These name the conversation in which the server was launched. After /clear, another goes on.
_LAUNCHED_IN = {"claude-code": "CLAUDE_CODE_SESSION_ID", "copilot": "COPILOT_AGENT_SESSION_ID"}


def remote_caller(name: str | None, meta: dict[str, Any]) -> Caller:
    """From the request alone. Codex names the conversation in each."""
    agent = next((agent for start, agent in _AGENTS.items() if name and name.startswith(start)), name)
    session = meta.get("sessionId") or meta.get("threadId")
    if agent != "codex" or not isinstance(session, str):
        return Caller(agent)
    return Caller(agent, session)


def local_caller(
    name: str | None, meta: dict[str, Any], call: tuple[str, object], launched_in: Path, home: Path
) -> Caller:
    """`call` is the tool's name and its arguments."""
    caller, notes = remote_caller(name, meta), Whereabouts(home)
    note = notes.take_call(*call, meta.get("claudecode/toolUseId") or meta.get("callId"))
    if note and (note["agent"] == caller.agent or caller.agent not in _AGENTS.values()):
        return Caller(note["agent"], note["session"], note["subagent"], note["cwd"])
    if caller.session or not caller.agent:
        return caller
    known = caller.agent if caller.agent in _AGENTS.values() else "claude-code"
    session = os.environ.get(_LAUNCHED_IN.get(known, ""))
    at_work = notes.at_work(caller.agent, find_root(launched_in) or launched_in)
    if len(at_work) == 1:
        [session] = at_work
    return Caller(caller.agent, session)
