"""Runs one hook under a deadline. Whatever happens, the agent's conversation goes on."""

import json
import os
import re
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from cortex_memory import integrations
from cortex_memory.client.git.head import text_of
from cortex_memory.integrations.hook.core import Hook, Json

SECONDS = 1.5
# These clients also run Claude Code's hooks. Where they have their own, those answer.
_OWN_HOOKS = {
    "copilot": ".github/hooks/cortex.json",
    "vscode": ".github/hooks/cortex.json",
    "cursor": ".cursor/hooks.json",
}


def _sender(named: str, event: Json) -> str:
    """The client that runs the hook. It may be another than the one in whose file the command stands."""
    if named not in ("claude", "copilot"):
        return named
    # The variables below are inherited by a Claude Code that is started from within those clients.
    if named == "claude" and os.environ.get("CLAUDE_CODE_SESSION_ID", "") == event.get("session_id"):
        return named
    if "cursor_version" in event:
        return "cursor"
    if os.environ.get("COPILOT_CLI"):
        return "copilot"
    # Of the clients that read these files, only VS Code has tools such as `read_file` and `run_in_terminal`.
    # Claude Code may run in that editor too, but its events have no timestamp.
    in_editor = "VSCODE_PID" in os.environ or "workspaceStorage" in str(event.get("transcript_path"))
    has_its_tool = re.fullmatch(r"\w+_(?:file|in_terminal)", str(event.get("tool_name")))
    if (in_editor or has_its_tool) and (named == "copilot" or "timestamp" in event):
        return "vscode"
    return named


class _Attempt(threading.Thread):
    """A thread can be walked away from, whether it waits for stdin, a name lookup or a trickling reply."""

    hook: Hook | None = None
    failure = "no answer in time"

    def run(self) -> None:
        try:
            self._answer()
            self.failure = ""
        except Exception as error:
            self.failure = f"{type(error).__name__}: {error}"

    def _answer(self) -> None:
        named = next((word for word in sys.argv[2:] if word in integrations.NAMES), "claude")
        with open(0, encoding="utf-8-sig", errors="replace", closefd=False) as stdin:
            self.event = json.load(stdin)
        name = _sender(named, self.event)
        self.client = integrations.load(name)
        if not (hook := self.client.open_hook(self.event)):
            return
        is_borrowed = named == "claude" and name != named
        if is_borrowed and re.search(r"cortex\S* hook", text_of(hook.site.root / _OWN_HOOKS[name])):
            return
        self.hook = hook
        if not hook.is_paused():
            self.client.handle(hook, self.event)

    def output(self) -> Any:
        if self.failure:
            print(f"cortex hook: {ascii(self.failure)[1:-1]}", file=sys.stderr, flush=True)
        return self.hook and self.client.reply(self.hook, self.event, self.hook.warning(self.failure))


def run() -> NoReturn:
    try:
        seconds = SECONDS
        with suppress(KeyError, ValueError):
            seconds = float(os.environ["CORTEX_HOOK_SECONDS"])
        attempt = _Attempt(daemon=True)
        attempt.start()
        attempt.join(seconds)
        if output := attempt.output():
            print(json.dumps(output), flush=True)  # ASCII, whatever the pipe's encoding
        if git := sys.modules.get("cortex_memory.client.git.runner"):
            git.stop_running()
    finally:
        os._exit(0)  # any other status shows an error, and 2 blocks the user's prompt
