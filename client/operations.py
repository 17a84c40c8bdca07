"""What people and agents do with Cortex. The command, the MCP shim and the local agent all call these.

Each operation gives data: the daemon's items, with what only this checkout knows. `protocol.render` words it.
"""

import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from cortex_memory.client.api import Api
from cortex_memory.client.connection import parse
from cortex_memory.client.git.checkout import find_commit
from cortex_memory.client.git.runner import GitError
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.history import labelling
from cortex_memory.client.history.checking import check
from cortex_memory.client.history.register import register_change
from cortex_memory.client.history.review import review_span
from cortex_memory.client.history.sync import catch_up, sync
from cortex_memory.client.history.why import explain
from cortex_memory.client.workspace import Workspace
from cortex_memory.home import purging
from cortex_memory.home.spool import Spool
from cortex_memory.protocol import traces
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.curation import Inbox, Link, Purged, PurgeIn
from cortex_memory.protocol.errors import CortexError, Forbidden, Invalid, NotFound
from cortex_memory.protocol.items import Item, Items
from cortex_memory.protocol.memories import FINISHED, FOCUS, PERSONAL, Memory
from cortex_memory.protocol.reasons import Review, Why, Written
from cortex_memory.protocol.render import answers, briefings, conversations, upkeep
from cortex_memory.protocol.search import ContextOut, SearchOut
from cortex_memory.protocol.wire import Reply, cleaned, masked_fields

__all__ = ["check", "register_change", "sync"]  # whole operations, which `history` holds with their git work

log = logging.getLogger(__name__)


# Recording


def remember(workspace: Workspace, kind: str, **fields: Any) -> Written:
    """Record a note of any kind, or spool it. `fields` are those of `POST /memories`."""
    notices: list[str] = []
    if workspace.project != PERSONAL:  # what holds in every project belongs to no branch
        fields.setdefault("branch", workspace.branch())
    if fields.get("paths"):
        fields["paths"] = workspace.locate(fields["paths"], notices)
        fields["anchors"] = _anchors(workspace, fields, notices)
    memory = workspace.client.write_or_spool(kind, **fields)
    if not memory:  # otherwise the daemon's reply says it
        notices += upkeep.masked(masked_fields(cleaned(fields)))
    return Written(project=workspace.project, memory=memory, notices=notices)


def _anchors(workspace: Workspace, fields: dict[str, Any], notices: list[str]) -> list[dict[str, str]]:
    if not workspace.root:
        return []
    from cortex_memory.client.history.anchoring import anchors  # its parser is slow to load

    words = "\n".join(str(fields.get(name) or "") for name in ("title", "body", "choice", "context"))
    with Tree(workspace.root, workspace.client.settings.home) as tree:
        return anchors(tree, fields["paths"], words, notices)


def edit(workspace: Workspace, ref: str, *, paths: Sequence[str] | None = None, **change: Any) -> Memory:
    """`change` has the other fields of `POST /memories/{id}/edit`."""
    if paths is not None:
        change["paths"] = workspace.locate(paths, [])
        change["anchors"] = _anchors(workspace, change, [])
    return workspace.client.act("edit", ref, **change)


# Finding


def search(
    workspace: Workspace, query: str, *, paths: Sequence[str] | None = None, **fields: Any
) -> SearchOut:
    catch_up(workspace)
    located = [workspace.relative(workspace.file_of(path)) for path in paths or ()]
    # `now` carries this machine's offset, in which "yesterday" is read.
    found = workspace.client.search(query, paths=located, now=datetime.now().astimezone(), **fields)
    try:
        labelling.attach(workspace, found.hits)
    except CortexError as error:
        found.notices.append(f"The hits were not checked against this checkout: {error}")
    return found


def brief(
    workspace: Workspace,
    task: str = "",
    *,
    paths: Sequence[str] | None = None,
    budget: int = 2000,
    **asker: Any,
) -> ContextOut:
    """What to know for a task or some files, labelled and still within the budget."""
    catch_up(workspace)
    notices: list[str] = []
    asked = workspace.locate(paths or (), notices)
    briefing = workspace.client.context(
        task,
        paths=[workspace.file_of(place) for place in asked],
        budget=budget,
        branch=workspace.branch(),
        worktree=workspace.root and str(workspace.root),
        **asker,
    )
    briefing.notices += notices
    try:
        briefing.items = labelling.briefing(workspace, briefing.items, asked)
    except CortexError as error:
        log.info("Not checked against this checkout: %s", error)
    return briefings.repacked(briefing, budget)


def recent(workspace: Workspace, **filters: Any) -> Items:
    """A page of the newest memories. `filters` are those of `GET /items`."""
    catch_up(workspace)
    page = workspace.client.items(**filters)
    _label_advice(workspace, page.memories)
    return page


def why(workspace: Workspace, target: str, limit: int = 5) -> Why:
    found = explain(workspace, target, limit)
    _label_advice(workspace, found.cautions)  # the blamed commits need no label: these are their lines
    return found


def review(workspace: Workspace, span: str) -> Review:
    found = review_span(workspace, span)
    _label_advice(workspace, found.cautions)
    return found


def _label_advice(workspace: Workspace, items: Sequence[Item]) -> None:
    try:
        labelling.attach(workspace, [item for item in items if labelling.is_advice(item)])
    except CortexError as error:
        log.info("Not checked against this checkout: %s", error)


@dataclass(frozen=True)
class Recalled:
    """A reference may lead to replies of several shapes, so each comes with its rendering."""

    reply: Reply
    text: str


def recall(workspace: Workspace, ref: str) -> Recalled:
    """What stands behind an id, a key, a sha, a conversation's citation, some lines or a symbol."""
    if Citation.starts(ref):
        return _cited(workspace.client, Citation.parse(ref))
    ref = ref.strip()
    catch_up(workspace)
    try:
        item = workspace.client.item(ref.strip("[]"))
    except (NotFound, Invalid):
        if not workspace.root or re.fullmatch(r"\[?m_[a-z0-9]+\]?|[0-9a-fA-F]{7,64}|", ref):
            raise
        found = why(workspace, ref)
        return Recalled(found, answers.why(found))
    with suppress(Forbidden):  # a token that only reads leaves no trace
        workspace.client.use(item.id)
    squashed_with = []
    with suppress(GitError):
        labelling.attach(workspace, [item])
        if workspace.root and item.sha and ref != item.id and (sha := find_commit(workspace.root, ref)):
            trails = workspace.client.trails_at([sha], reasoned=True)
            squashed_with = [trail.memory for trail in trails if trail.memory.id != item.id]
    return Recalled(item, answers.opened(item, squashed_with))


def _cited(client: Api, citation: Citation) -> Recalled:
    """The exact messages of a range or, with no range, the conversation's outline."""
    if not citation.first:
        conversation = client.conversation(citation.session)
        return Recalled(conversation, conversations.overview(conversation))
    page = client.messages_page(citation.session, citation.first, citation.last)
    if not page.messages:
        raise NotFound(f"There is no such message. {Citation(citation.session)} gives the ranges that exist.")
    return Recalled(page, conversations.cited(page, citation))


# Commitments


def commitments(client: Api, closed_too: bool = False) -> list[Item]:
    """The focus, then by due date."""
    found = [
        item
        for item in _all_items(client, kind=["commitment"])
        if closed_too or item.progress not in FINISHED
    ]
    return sorted(found, key=lambda m: (m.progress in FINISHED, m.key != FOCUS, not m.due, m.due or m.at))


def _all_items(client: Api, **filters: Any) -> list[Item]:
    found: list[Item] = []
    before = None
    while True:
        page = client.items(**filters, limit=500, before=before)
        found += page.memories
        if not (before := page.next):
            return found


def close_commitment(client: Api, ref: str, dropped: bool = False) -> Memory:
    memory = client.memory(ref)
    if memory.kind != "commitment" or memory.retired:
        raise Invalid(f"{memory.id} is not a live commitment. `cortex commitments list` shows them.")
    status = "dropped" if dropped else "done"
    return client.write("commitment", key=memory.key, title=memory.title, origin=memory.origin, status=status)


# Upkeep


def proposals(client: Api, category: str | None = None) -> list[Item]:
    return _all_items(client, status="proposed", category=category)


def inbox(client: Api) -> Inbox:
    return Inbox(
        offers=client.offers(),
        conflicts=client.conflicts(),
        proposals=proposals(client),
        merges=[merge for merge in client.merges().merges if merge.status == "proposed"],
    )


def resolve_conflict(client: Api, older: str, newer: str | None, both_hold: bool) -> Memory | Link:
    """`newer` may be left out if the older memory is in only one conflict."""
    older = client.memory(older).id
    if not newer:
        others = [pair.newer.id for pair in client.conflicts(about=older).conflicts if pair.older.id == older]
        if not others:
            raise NotFound(f"{older} is not the older side of an open conflict. See `cortex inbox`.")
        if len(others) > 1:
            raise Invalid(f"{older} conflicts with {' and '.join(others)}. Name one of them as well.")
        [newer] = others
    if both_hold:
        return client.dismiss_conflict(older, newer)
    return client.act("supersede", older, by=newer)


def decide_proposal(client: Api, ref: str, accept: bool) -> Memory:
    proposal = client.memory(ref)
    if proposal.retired != "proposed":
        raise Invalid(f"{proposal.id} is {proposal.status}, not a proposal. `cortex inbox` lists those.")
    return client.act("restore" if accept else "forget", proposal.id)


def purge(client: Api, **fields: Any) -> Purged:
    """`POST /purge`, and this machine's spool, which a daemon elsewhere cannot reach."""
    ask = parse(PurgeIn, **fields)
    memories = [client.memory(ref) for ref in ask.ids]
    wordings: list[traces.Wording] = [*memories]
    for memory in memories:
        wordings += client.revisions(memory.id)
    spool = Spool(client.settings.home, client.settings.server, client.project)

    def cuts(shared: Collection[str]) -> list[purging.Cut]:
        own = traces.own_words(wordings, shared)
        return purging.cuts(spool, ask.text, own, memories)

    # Only the daemon knows which lines other memories share. Until it has said, this is all that may go.
    ask.spooled = [Path(cut.shown.file).stem for cut in cuts(traces.common_lines(wordings))]
    done = client.purge(ask)
    mine = [cut for cut in cuts(done.shared) if Path(cut.shown.file).stem in ask.spooled]
    if not ask.dry_run:
        purging.make(mine)
    done.spooled += [cut.shown for cut in mine if cut.shown not in done.spooled]
    return done
