"""The typed client. `Cortex` is the public part, which docs/python.md lists. `Api` adds the other routes."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import IO, Any, Literal, TypeVar

from cortex_memory.client.connection import Connection, parse, segment
from cortex_memory.protocol import (
    conversations,
    curation,
    documents,
    facts,
    guard,
    limits,
    sharing,
    teams,
    trails,
)
from cortex_memory.protocol.drafts import DRAFTS, AnyDraft
from cortex_memory.protocol.errors import (
    Unavailable,
)
from cortex_memory.protocol.events import ChangeEvent, Events
from cortex_memory.protocol.health import Checks
from cortex_memory.protocol.hooks import HookIn, HookOut
from cortex_memory.protocol.items import Item, Items
from cortex_memory.protocol.memories import Imported, Memories, Memory, Revision, Revisions, Status
from cortex_memory.protocol.search import (
    ContextIn,
    ContextOut,
    Evaluation,
    Listing,
    Reindexed,
    SearchIn,
    SearchOut,
)
from cortex_memory.protocol.survey import Due

T = TypeVar("T")


class Cortex(Connection):
    """One project on one daemon. What is not given comes from the `CORTEX_` settings."""

    def register_change(self, **fields: Any) -> Memory:
        """The fields of `POST /changes`."""
        return self.write("change", **fields)

    def write(self, kind: str, **fields: Any) -> Memory:
        """The fields of `POST /memories`."""
        return self.post("/memories", parse(DRAFTS, kind=kind, **fields), Memory)

    def write_or_spool(self, kind: str, **fields: Any) -> Memory | None:
        """Like `write`, but if the daemon is away the write is kept for a later call, and None comes back."""
        draft: AnyDraft = parse(DRAFTS, kind=kind, **{"request_id": uuid.uuid4().hex, **fields})
        written_ns = time.time_ns()
        if self.answers():
            with suppress(Unavailable):
                return self.post("/memories", draft, Memory)
        self._spool.put("/memories", draft.model_dump(mode="json", exclude_unset=True), written_ns)
        return None

    def search(self, query: str = "", **fields: Any) -> SearchOut:
        """The fields of `POST /search`."""
        return self.post("/search", parse(SearchIn, query=query, **fields), SearchOut)

    def context(self, task: str = "", **fields: Any) -> ContextOut:
        """The fields of `POST /context`."""
        return self.post("/context", parse(ContextIn, task=task, **fields), ContextOut)

    def memory(self, ref: str) -> Memory:
        """One whole memory, by id, key or sha."""
        return self.get(f"/memories/{segment(ref)}", Memory)

    def memories(self, **filters: Any) -> Memories:
        """A page of `GET /memories`, newest first."""
        return self.get("/memories", Memories, **parse(Listing, **filters).model_dump(exclude_unset=True))

    def status(self) -> Status:
        return self.get("/status", Status)

    def events(self, after: int = 0) -> Iterator[ChangeEvent]:
        """Every ChangeEvent so far whose `seq` is above `after`."""
        while True:
            page = self.get("/events", Events, after=after)
            yield from page.events
            if not page.more:
                return
            after = page.events[-1].seq

    def import_lines(self, lines: bytes) -> Imported:
        """Up to 16 MB of JSON Lines."""
        reply = self.request("POST", "/import", content=lines, media="application/x-ndjson")
        return Imported.model_validate_json(reply.content)


class Api(Cortex):
    """Every route that Cortex's own surfaces call. Nothing outside this module names a route."""

    # Items

    def item(self, ref: str) -> Item:
        return self.get(f"/items/{segment(ref)}", Item)

    def items(self, **filters: Any) -> Items:
        return self.get("/items", Items, **parse(Listing, **filters).model_dump(exclude_unset=True))

    def revisions(self, ref: str) -> list[Revision]:
        return self.get(f"/memories/{segment(ref)}/revisions", Revisions).revisions

    # Following the code. Long lists go in parts, to stay within the daemon's limits.

    def unknown_commits(self, shas: Sequence[str]) -> list[str]:
        """Those of `shas` that no memory stands for yet."""
        unknown = []
        for part in _parts(shas):
            unknown += self.post("/commits/unknown", {"commits": part}, trails.CommitsOut).commits
        return unknown

    def trails_of(self, ids: Sequence[str]) -> trails.Trails:
        return self.post("/trails", {"ids": ids}, trails.Trails)

    def trails_at(
        self, commits: Iterable[str], marks: Iterable[str] = (), reasoned: bool = False
    ) -> list[trails.Trail]:
        """The live memories that have one of these anchors, oldest first."""
        asks = [{"commits": part} for part in _parts(commits)] + [{"marks": part} for part in _parts(marks)]
        found = {}
        for ask in asks:
            for trail in self.post("/trails", {**ask, "reasoned": reasoned}, trails.Trails).trails:
                found[trail.memory.id] = trail
        return sorted(found.values(), key=lambda trail: (trail.memory.at, trail.memory.id))

    def follow(
        self,
        *,
        moves: Iterable[trails.Move] = (),
        renames: Iterable[tuple[str, str]] = (),
        reverts: Iterable[tuple[str, str]] = (),
    ) -> None:
        storable = (pair for pair in renames if max(map(limits.size, pair)) <= limits.NAME_BYTES)
        news = [trails.FollowIn(moves=part) for part in _parts(moves, 20)]
        news += [trails.FollowIn(renames=part) for part in _parts(storable)]
        news += [trails.FollowIn(reverts=part) for part in _parts(reverts)]
        for part in news:
            self.send("/follow", part)

    def cautions(self, paths: Sequence[str]) -> trails.Cautions:
        return self.post("/cautions", {"paths": paths}, trails.Cautions)

    def stored_documents(self) -> list[documents.StoredFile]:
        return self.get("/documents", documents.StoredFiles).files

    def report_documents(self, files: Iterable[documents.ReadFile]) -> None:
        for part in _parts(files, 200):
            self.send("/documents/read", documents.ReadFiles(files=part))

    # The guard. The hook shares the code that judges, and loads no pydantic, so that code takes plain JSON.

    def fingerprinted(self, shas: Sequence[str]) -> guard.Fingerprinted:
        found = guard.Fingerprinted(missing=[], whole=[])
        for part in _parts(shas):
            reply = self.post("/guard/fingerprinted", {"commits": part}, guard.Fingerprinted)
            found.missing += reply.missing
            found.whole += reply.whole
        return found

    def store_footprints(self, commits: list[dict[str, Any]], whole: str | None = None) -> None:
        self.send("/guard/footprints", {"commits": commits, "whole": whole})

    def evidence(self, question: dict[str, Any]) -> Any:
        return self.send("/guard/evidence", question).json()

    def findings(self, spotted: list[dict[str, Any]], changed: Sequence[str]) -> list[guard.Finding]:
        return self.post("/guard/findings", {"spotted": spotted, "changed": changed}, guard.Findings).findings

    def hook(self, **fields: Any) -> HookOut:
        return self.post("/hooks", parse(HookIn, **fields), HookOut)

    def ties(self, ids: Sequence[str], only: Sequence[str] | None = None) -> Any:
        return self.send("/guard/ties", {"ids": ids, "only": only}).json()

    def culprits(self, losses: list[dict[str, Any]]) -> Any:
        return self.send("/guard/culprits", {"losses": losses}).json()["culprits"]

    def survey_files(self, head: str, branch: str | None, files: dict[str, int]) -> Due:
        return self.post("/survey/files", {"head": head, "branch": branch, "files": files}, Due)

    def survey_memories(self, head: str, memories: list[dict[str, Any]]) -> None:
        self.send("/survey/memories", {"head": head, "memories": memories})

    def stats(self, since: str | None = None) -> guard.Stats:
        return self.get("/stats", guard.Stats, since=parse(Listing, since=since).since)

    # Correcting and linking

    def act(
        self, action: Literal["edit", "pin", "forget", "restore", "supersede"], ref: str, **body: Any
    ) -> Memory:
        return self.post(f"/memories/{segment(ref)}/{action}", body, Memory)

    def supersede(self, **fields: Any) -> curation.Superseded:
        return self.post("/supersede", parse(curation.SupersedeAllIn, **fields), curation.Superseded)

    def use(self, ref: str, helpful: bool = False) -> curation.Activation:
        return self.post(f"/memories/{segment(ref)}/use", {"helpful": helpful}, curation.Activation)

    def purge(self, ask: curation.PurgeIn) -> curation.Purged:
        return self.post("/purge", ask, curation.Purged, timeout=None)

    def relate(self, **fields: Any) -> curation.Link:
        return self.post("/links", parse(curation.LinkIn, **fields), curation.Link)

    def links(self, ref: str, depth: int, limit: int | None = None) -> curation.Neighbourhood:
        return self.get(f"/memories/{segment(ref)}/links", curation.Neighbourhood, depth=depth, limit=limit)

    def conflicts(self, limit: int | None = None, about: str | None = None) -> curation.Conflicts:
        return self.get("/conflicts", curation.Conflicts, limit=limit, about=about)

    def dismiss_conflict(self, older: str, newer: str) -> curation.Link:
        return self.post("/conflicts/dismiss", {"older": older, "newer": newer}, curation.Link)

    def reflect(self, dry_run: bool = False) -> curation.Reflection:
        return self.post("/reflect", {"dry_run": dry_run}, curation.Reflection)

    # Sharing through git. The first sync may carry thousands of records, so these have no deadline.

    def outgoing(self, sender: sharing.Sender, preview: bool = False) -> sharing.Outgoing:
        ask = sharing.OutgoingIn(sender=sender, preview=preview)
        return self.post("/sharing/outgoing", ask, sharing.Outgoing, timeout=None)

    def deliver(
        self, sender: sharing.Sender, lines: list[str], anew: bool, tip: str | None
    ) -> sharing.Arrived:
        ask = sharing.ArrivalsIn(sender=sender, lines=lines, anew=anew, tip=tip)
        return self.post("/sharing/arrivals", ask, sharing.Arrived, timeout=None)

    def send_again(self) -> None:
        self.send("/sharing/again", {})

    def unaccepted(self, findings: Sequence[guard.Finding]) -> sharing.Unaccepted:
        ask = {
            "memories": [finding.memory for finding in findings if finding.memory],
            "commits": [finding.sha for finding in findings if finding.sha],
        }
        return self.post("/sharing/unaccepted", ask, sharing.Unaccepted)

    def offers(self, limit: int | None = None) -> sharing.Offers:
        return self.get("/offers", sharing.Offers, limit=limit)

    def decide(self, id: str, action: sharing.Action) -> sharing.Offer:
        return self.post("/offers", parse(sharing.DecideIn, id=id, action=action), sharing.Offer)

    # Facts

    def ask(self, question: str, **fields: Any) -> facts.Answer:
        now = datetime.now().astimezone()
        return self.post("/ask", parse(facts.AskIn, query=question, now=now, **fields), facts.Answer)

    def timeline(self, entity: str, limit: int | None = None) -> facts.Timeline:
        return self.get("/timeline", facts.Timeline, entity=entity, limit=limit)

    def entities(self, limit: int) -> facts.Entities:
        return self.get("/entities", facts.Entities, limit=limit)

    def merges(self) -> facts.Merges:
        return self.get("/merges", facts.Merges)

    def decide_merge(self, first: str, second: str, action: str) -> facts.MergeIn:
        ask = parse(facts.MergeIn, first=first, second=second, action=action)
        self.send("/merges", ask)
        return ask

    # Conversations

    def append(
        self, session: str, messages: Sequence[dict[str, Any]], **fields: Any
    ) -> conversations.Appended:
        """Each message has the fields of `MessageIn`."""
        batch = parse(conversations.MessagesIn, messages=list(messages), **fields)
        return self.post(f"/sessions/{segment(session)}/messages", batch, conversations.Appended)

    def sessions(self, **filters: Any) -> conversations.Sessions:
        return self.get("/sessions", conversations.Sessions, **filters)

    def conversation(self, session: str) -> conversations.Conversation:
        return self.get(f"/sessions/{segment(session)}", conversations.Conversation)

    def messages_page(self, session: str, first: int, last: int | None) -> conversations.Messages:
        route = f"/sessions/{segment(session)}/messages"
        return self.get(route, conversations.Messages, first=first, last=last)

    def messages(
        self, session: str, first: int = 1, last: int | None = None
    ) -> Iterator[conversations.Message]:
        """Every message of a range, however many pages that takes."""
        start: int | None = first
        while start:
            page = self.messages_page(session, start, last)
            yield from page.messages
            start = page.next

    # The project as a whole. These may take long, so they have no deadline.

    def evaluate(self) -> Evaluation:
        return Evaluation.model_validate_json(self.request("GET", "/eval", timeout=None).content)

    def reindex(self) -> Reindexed:
        return self.post("/reindex", {}, Reindexed, timeout=None)

    def export(self, file: IO[bytes]) -> None:
        with self.stream("GET", "/export", timeout=None) as reply:
            file.writelines(reply.iter_bytes())

    def rename_project(self, to: str) -> None:
        self.send("/rename", parse(teams.RenameIn, to=to), timeout=None)

    def merge_project(self, into: str, preview: bool) -> teams.Merged:
        return self.post(
            "/merge", parse(teams.MergeIn, into=into, preview=preview), teams.Merged, timeout=None
        )

    def delete_project(self) -> None:
        self.request("DELETE", "", timeout=None)

    # The feed

    def newest_seq(self) -> int:
        return self.get("/events", Events, limit=1).head

    def audit(self, **filters: Any) -> teams.Audit:
        return self.get("/audit", teams.Audit, **filters)

    # The daemon, whatever the project

    def projects(self) -> teams.Projects:
        return self.get("/v1/projects", teams.Projects)

    def search_projects(self, query: str, **fields: Any) -> teams.ProjectHits:
        ask = parse(SearchIn, query=query, now=datetime.now().astimezone(), **fields)
        return self.post("/v1/search", ask, teams.ProjectHits)

    def caller(self) -> teams.Scope:
        return self.get("/v1/caller", teams.Scope)

    def create_token(self, **fields: Any) -> teams.NewToken:
        return self.post("/v1/tokens", parse(teams.TokenIn, **fields), teams.NewToken)

    def tokens(self) -> teams.Tokens:
        return self.get("/v1/tokens", teams.Tokens)

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", f"/v1/tokens/{segment(name)}")

    def sign_in_path(self) -> str:
        return self.post("/v1/sign-ins", {}, dict[str, str])["path"]

    def checks(self) -> Checks:
        return self.get("/v1/checks", Checks)


def _parts(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    listed = list(items)
    for start in range(0, len(listed), size):
        yield listed[start : start + size]
