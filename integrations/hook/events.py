"""Turns one of Claude Code's hook events into a request. What only some events need is imported late."""

import re
import time
from pathlib import Path
from typing import Any

from cortex_memory.home.capture import Capture, switch
from cortex_memory.integrations.hook.site import Site, variable
from cortex_memory.integrations.transcripts.formats import EDIT_TOOLS, file_of, inside

PROMPT_CHARS = 20_000
FRESH_SECONDS = 600  # a commit older than this is not the one that a command has just made
_COMMITS = r"\bgit(?:\s+-[Cc]\s+\S+|\s+--\S+)*\s+commit\b"


class Hook:
    def __init__(self, site: Site, event: dict[str, Any]) -> None:
        self.site, self.event, self.name = site, event, event["hook_event_name"]
        self.session = re.sub(r"[^A-Za-z0-9_-]", "_", event.get("session_id") or "unknown")[:100].lstrip("-")
        self.capture = Capture(site.home)
        self.texts: list[str] = []
        self.called = False

    def run(self) -> None:
        if self.capture.paused:
            switch(self.capture.off_record(self.session), on=True)
            return
        match self.name:
            case "SessionStart":
                self._deliver()
                self._ask("compacted" if self.event.get("source") in ("compact", "clear") else "start")
            case "SubagentStart":
                self._ask("subagent", subject=self.event.get("agent_type"))
            case "UserPromptSubmit":
                if self.capture.missed(self.session).exists():  # the daemon was away, perhaps from the start
                    self._deliver()
                    self._ask("start")
                self._ask("prompt", prompt=self.event["prompt"][:PROMPT_CHARS])
            case "PreToolUse" | "PostToolUse":
                self._tool(self.event["tool_name"], self.event["tool_input"])
            case "PreCompact" | "SessionEnd":
                self._checkpoint()
                self._follow()
            case "Stop":
                self._follow()

    def output(self, failure: str) -> dict[str, Any]:
        """The text for the agent and, the first time that the daemon fails to answer, a word to the user."""
        output: dict[str, Any] = {}
        if text := "\n".join(filter(None, self.texts)):
            output["hookSpecificOutput"] = {"hookEventName": self.name, "additionalContext": text}
        missed = self.capture.missed(self.session)
        if self.name == "SessionEnd" or (self.called and not failure and self.name == "UserPromptSubmit"):
            switch(missed, on=False)
        elif self.called and failure and switch(missed, on=True):
            output["systemMessage"] = (
                f"Going on without Cortex's memory ({failure[:200]}). See `cortex status`."
            )
        return output

    def _tool(self, tool: str, arguments: dict[str, Any]) -> None:
        if tool == "Read" or tool in EDIT_TOOLS:
            if path := inside(self.site.root, self.event.get("cwd", ""), file_of(arguments)):
                self._ask("read" if tool == "Read" else "edit", subject=path)
        elif tool == "Bash" and self.name == "PostToolUse":
            command = arguments["command"]
            if re.search(_COMMITS, command) and not re.search(r"--(?:amend|fixup|dry-run)\b", command):
                self._commit()

    def _commit(self) -> None:
        from cortex_memory.client.git.runner import ask

        sha, _, made = (ask(self.site.root, "log", "-1", "--format=%H %ct") or "").partition(" ")
        if sha and time.time() - int(made) < FRESH_SECONDS:
            self._ask("commit", subject=sha)

    def _checkpoint(self) -> None:
        """Spooled first, so that neither an absent daemon nor the deadline loses it."""
        from cortex_memory.home.spool import Spool
        from cortex_memory.integrations.transcripts.checkpoint import checkpoint

        is_end, log = self.name == "SessionEnd", self._log()
        summary = log and checkpoint(log, self.site.root, only_work=is_end)
        if summary:
            summary |= {"key": f"checkpoint:{self.session}", "session": self.session, **self._who()}
        body = self._body("end" if is_end else "checkpoint", checkpoint=summary or None)
        if summary:
            Spool(self.site.home, self.site.server, self.site.project).put("/hooks", body)
            self._deliver()
        elif is_end:
            self._post("/hooks", body)

    def _follow(self) -> None:
        """Send what the conversation's log has gained, if this user has opted in."""
        if not self.capture.conversations(self.site.server, self.site.project).exists():
            return
        from cortex_memory.integrations.transcripts.log import Log

        if path := self._log():
            route = f"/sessions/{self.session}/messages"
            for batch in Log(path).batches(self.site.root, self._post(route, {})["position"]):
                self._post(route, batch)

    def _log(self) -> Path | None:
        path = Path(self.event.get("transcript_path") or "")
        return path if path.is_file() and not self.capture.off_record(self.session).exists() else None

    def _deliver(self) -> None:
        from cortex_memory.home.spool import Spool

        Spool(self.site.home, self.site.server, self.site.project).drain(self._post)

    def _ask(self, event: str, **fields: Any) -> None:
        self.texts.append(self._post("/hooks", self._body(event, **fields))["text"])

    def _post(self, route: str, body: dict[str, Any]) -> Any:
        self.called = True
        return self.site.post(route, body)

    def _who(self) -> dict[str, Any]:
        return {"agent": "claude-code", "branch": self.site.branch}

    def _body(self, event: str, **fields: Any) -> dict[str, Any]:
        subagent = self.event.get("agent_id") or (fields.get("subject") if event == "subagent" else None)
        reader = {"session": self.session, "subagent": subagent, **self._who()}
        settings = {"worktree": str(self.site.root), "budget": variable("HOOK_BUDGET") or None}
        return {"event": event, **reader, **settings, **fields}
