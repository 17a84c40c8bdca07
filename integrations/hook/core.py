"""What Cortex does at each moment of a conversation, whichever client tells of it.

A client's module calls these methods, then words `text` and `hold_on` as its client expects. What only some
moments need is imported late.
"""

import re
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cortex_memory.client.git.head import replace_file, text_of
from cortex_memory.home.capture import Capture, switch
from cortex_memory.home.folders import machine
from cortex_memory.home.whereabouts import Whereabouts
from cortex_memory.integrations.hook.site import Site, variable
from cortex_memory.integrations.transcripts.lines import inside

if TYPE_CHECKING:
    from cortex_memory.client.guard.watch import Before, Watch
    from cortex_memory.integrations.client import Client
    from cortex_memory.integrations.transcripts.log import Log

Json = dict[str, Any]
Lines = tuple[int, int]  # the first and the last, from 1

PROMPT_CHARS = 20_000
_MOST_FILES = 100  # of one command, that are claimed
_LABEL_SECONDS = 0.5


class Hook:
    def __init__(
        self, site: Site, client: "Client", session: str | None, subagent: str | None, log: Path
    ) -> None:
        """`log` is the file with the conversation's transcript. It need not exist."""
        self.site, self.client, self.subagent, self.log = site, client, subagent, log
        self.session = re.sub(r"[^A-Za-z0-9_-]", "_", session or "unknown")[:100].lstrip("-")
        self.capture, self.whereabouts = Capture(site.home), Whereabouts(site.home)
        self.texts: list[str] = []  # for the agent's context
        self.hold_on = ""  # why the turn should not end yet
        self._unanswered = False  # a call to the daemon is under way, or has failed

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.texts))

    def is_paused(self) -> bool:
        """Ask first. A conversation that goes on during a pause stays off the record."""
        if self.capture.paused:
            switch(self.capture.off_record(self.session), on=True)
        return self.capture.paused

    def warning(self, failure: str) -> str | None:
        """A word for the user, the first time that the daemon fails to answer."""
        if failure and self._unanswered and switch(self.capture.missed(self.session), on=True):
            return f"Going on without Cortex's memory ({failure[:200]}). See `cortex status`."
        return None

    def locate(self, cwd: str, files: Sequence[str]) -> list[str]:
        """A tool's files, from the top of their work tree."""
        if files:
            self._enter(str(Path(cwd, files[0]).parent))
        return [path for file in files if (path := inside(self.site.root, cwd, file))]

    def _enter(self, folder: str) -> None:
        """An agent may work in another work tree of the project than the one that its client names."""
        if (site := Site.find(folder)) and site.in_git and site.project == self.site.project:
            self.site = site

    def postpone(self) -> None:
        """For a moment at which the client takes no context. `say_postponed` brings the text back."""
        if self.text:
            waiting = self.capture.postponed(self.session)
            replace_file(waiting, f"{text_of(waiting)}\n{self.text}")
            self.texts = []

    def say_postponed(self) -> None:
        self.texts.insert(0, text_of(self.capture.postponed(self.session)))
        switch(self.capture.postponed(self.session), on=False)

    # The moments

    def start(self, compacted: bool = False) -> None:
        self._begin_turn()
        with self._watch() as watch:
            # A compaction comes in the middle of a turn, when what is uncommitted may be the agent's own.
            survey = self._beside(watch.survey if not (compacted and watch.has_surveyed) else None)
            self._open("compacted" if compacted else "start", watch)
            survey.join()

    def start_subagent(self, kind: str | None) -> None:
        self.subagent = self.subagent or kind
        self._ask("subagent", subject=kind)

    def prompt(self, text: str) -> None:
        self._begin_turn()
        if "<cortex-memory>" in text:  # some clients bring a reminder back as a prompt
            from cortex_memory.protocol.render.text import unfenced

            text = unfenced(text)
        with self._watch() as watch:
            survey = self._beside(watch.survey)
            missed = self.capture.missed(self.session)
            if missed.exists():  # the daemon was away, perhaps from the start
                self._open("start", watch)
            self._ask("prompt", prompt=text[:PROMPT_CHARS])
            switch(missed, on=False)
            survey.join()

    def announce(self, tool: str, arguments: object, cwd: str, call_id: str | None) -> None:
        """Before a call to one of Cortex's own tools."""
        place = {"cwd": str(Path(cwd).absolute()), "call_id": call_id}
        self.whereabouts.announce_call(tool, arguments, self._caller() | place)

    def read(self, files: dict[str, list[Lines]]) -> None:
        """By path, from the top of the work tree: the lines that were read, or none for all."""
        if files:
            self._ask(
                "read", files, subject=next(iter(files)), paths=[*files][:10], partial=any(files.values())
            )

    def edit(self, paths: Sequence[str], before: "Before | None" = None) -> None:
        """After files have changed. For one, `before` may work out its earlier text from its text now."""
        with self._watch() as watch:
            if before:
                watch.discount(paths[0], before)
            self._edited(watch, paths, claimed=paths)

    def shell(self, command: str, cwd: str) -> None:
        """After a command, whether it failed or not."""
        from cortex_memory.integrations.hook import shell

        self._enter(shell.folder(command, cwd))
        files, may_write = shell.understand(command, self.site.root, cwd)
        if may_write:
            with self._watch() as watch:
                if shell.commits(command) and (sha := watch.new_commit()):
                    self.whereabouts.note_commit(sha, self._caller())
                    verdict = watch.judge_commit(self._evidence)
                    self._ask("commit", subject="" if shell.amends(command) else sha, **verdict)
                changed, uncommitted = watch.changed(command)
                if changed:
                    self._edited(watch, changed, claimed=[path for path in changed if path in uncommitted])
        self.read(files)

    def before_shell(self, command: str) -> None:
        """For a client that tells of a commit before it is made."""
        from cortex_memory.integrations.hook import shell

        if shell.commits(command):
            self.texts.append(self._remind())

    def stop(self, was_held: bool = False) -> None:
        """The turn ends. `was_held` if it has gone on once already because of a hook."""
        self.whereabouts.end_turn(self.session)
        switch(self.capture.postponed(self.session), on=False)
        if not was_held:
            self.hold_on = self._remind()
        if self.hold_on:
            self._begin_turn()
        self._follow()

    def checkpoint(self, only_work: bool = False) -> None:
        """The conversation is about to be compacted or, with `only_work`, may never go on."""
        self._checkpoint("checkpoint", only_work)
        self._follow()

    def end(self) -> None:
        switch(self.capture.missed(self.session), on=False)
        self.whereabouts.end_turn(self.session)
        self._checkpoint("end", only_work=True)
        with self._watch() as watch:
            watch.forget()
        self._follow()

    def _begin_turn(self) -> None:
        self.whereabouts.begin_turn(self.site.root, self._caller())
        with suppress(OSError):  # only `doctor` reads it
            switch(self.capture.fired(self.client.name, self.site.git_dir), on=True)

    def _caller(self) -> Json:
        return {"agent": self.client.agent, "session": self.session, "subagent": self.subagent}

    # The guard

    def _watch(self) -> "Watch":
        from cortex_memory.client.guard.watch import Watch

        return Watch(self.site, self.session)

    def _beside(self, work: Any) -> threading.Thread:
        """Git looks at the work tree while the daemon answers."""
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        return thread

    def _open(self, event: str, watch: "Watch") -> None:
        self._deliver()
        reply = self._ask(event, head=watch.tree.head if self.site.in_git else None)
        if not reply["knows_head"]:
            watch.catch_up()

    def _edited(self, watch: "Watch", paths: Sequence[str], claimed: Sequence[str]) -> None:
        verdict = watch.judge(paths, self._evidence)
        claimed = claimed[:_MOST_FILES]
        self._ask("edit", watch.changed_lines, subject=next(iter(claimed), ""), paths=claimed, **verdict)

    def _remind(self) -> str:
        with self._watch() as watch:
            # A client may not tell of a command that failed, though it had edited files by then.
            changed, _ = watch.changed("")
            if not (paths := [*changed, *watch.edited]):
                return ""
            verdict = watch.judge(paths, self._evidence)
        text: str = self._post("/hooks", self._body("stop", **verdict))["text"]
        return text

    def _evidence(self, question: Json) -> Any:
        return self._post("/guard/evidence", question)

    # Conversations

    def _checkpoint(self, event: str, only_work: bool) -> None:
        """Spooled first, so that neither an absent daemon nor the deadline loses it."""
        from cortex_memory.home.spool import Spool
        from cortex_memory.integrations.transcripts.checkpoint import checkpoint

        log = self._log()
        with self._watch() as watch:
            summary = log and checkpoint(log, self._trees(log), only_work, watch.edited)
        if summary:
            summary |= {"key": f"checkpoint:{self.session}", "session": self.session, **self._who()}
            body = self._body(event, checkpoint=summary)
            Spool(self.site.home, self.site.server, self.site.project).put("/hooks", body)
            self._deliver()
        elif event == "end":
            self._post("/hooks", self._body(event))

    def _follow(self) -> None:
        """Send what the conversation's log has gained, if this user has opted in."""
        if not self.capture.conversations(self.site.server, self.site.project).exists():
            return
        if log := self._log():
            route = f"/sessions/{self.session}/messages"
            position = self._post(route, {})["position"]
            log.parent = None if position else log.find_parent()
            for batch in log.batches(self._trees(log), position):
                self._post(route, batch)

    def _log(self) -> "Log | None":
        if not self.log.is_file() or self.capture.off_record(self.session).exists():
            return None
        from cortex_memory.integrations.transcripts.log import Log

        headers = self.client.headers(self.log)
        if len(headers) > 1:  # a database of conversations
            headers = [header for header in headers if header.session == self.session]
        if not headers:
            return None
        headers[0].cwd = headers[0].cwd or str(self.site.root)
        return Log(self.client, self.log, headers[0])

    def _trees(self, log: "Log") -> list[Path]:
        """The work tree that the conversation is in, and the one in which it began."""
        began = Site.find(log.cwd)
        if began and began.project == self.site.project:
            return [self.site.root, began.root]
        return [self.site.root]

    def _deliver(self) -> None:
        from cortex_memory.home.spool import Spool

        Spool(self.site.home, self.site.server, self.site.project).drain(self._post)

    # Calling the daemon

    def _ask(self, event: str, lines: Any = None, **fields: Any) -> Any:
        """If what it would say is about code, the daemon first asks how that stands in this checkout.

        `lines` are those that the moment is about, by path, or a function that gives them.
        """
        body = self._body(event, sees_checkout=self.site.in_git, **fields)
        reply = self._post("/hooks", body)
        if reply["ties"] is not None:
            from cortex_memory.client.guard.seeing import see

            until = time.monotonic() + _LABEL_SECONDS
            with self._watch() as watch:
                wanted = lines() if callable(lines) else lines or {}
                seen = see(watch.tree, reply, wanted, self._culprits, lambda: time.monotonic() < until)
            reply = self._post("/hooks", body | {"seen": seen})
        self.texts.append(reply["text"])
        return reply

    def _culprits(self, losses: list[Json]) -> Any:
        return self._post("/guard/culprits", {"losses": losses})["culprits"]

    def _post(self, route: str, body: Json) -> Any:
        self._unanswered = True
        reply = self.site.post(route, body)
        self._unanswered = False
        return reply

    def _who(self) -> Json:
        return {"agent": self.client.agent, "branch": self.site.branch}

    def _body(self, event: str, **fields: Any) -> Json:
        reader = {"session": self.session, "subagent": self.subagent, **self._who()}
        place = {"worktree": str(self.site.root), "machine": machine()}
        return {"event": event, **reader, **place, "budget": variable("HOOK_BUDGET") or None, **fields}
