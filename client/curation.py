"""Correcting, linking and tidying memories, for the commands and the `curate` tools. Replies come worded."""

from contextlib import suppress
from typing import Any

from cortex_memory.client.api import Cortex, parse, segment
from cortex_memory.protocol import render
from cortex_memory.protocol.curation import (
    Activation,
    Conflicts,
    Link,
    Neighbourhood,
    Purged,
    PurgeIn,
    Reflection,
)
from cortex_memory.protocol.errors import Forbidden, Invalid, NotFound
from cortex_memory.protocol.memories import Memory, Revisions
from cortex_memory.protocol.traces import purge_spool, traces


def act(client: Cortex, action: str, ref: str, **body: Any) -> Memory:
    """`edit`, `pin`, `forget`, `restore` or `supersede`."""
    return client.post(f"/memories/{segment(ref)}/{action}", body, Memory)


def note_use(client: Cortex, ref: str, helpful: bool = False) -> Activation:
    return client.post(f"/memories/{segment(ref)}/use", {"helpful": helpful}, Activation)


def note_opened(client: Cortex, memory: Memory) -> None:
    with suppress(Forbidden):  # a token that only reads leaves no trace
        note_use(client, memory.id)


def purge(client: Cortex, **fields: Any) -> Purged:
    """`POST /purge`, and this machine's spool, which a daemon elsewhere cannot reach."""
    ask = parse(PurgeIn, **fields)
    texts = [ask.text] if ask.text else []
    for memory in map(client.memory, ask.ids):
        texts += traces([memory, *client.get(f"/memories/{memory.id}/revisions", Revisions).revisions])
    done = client.post("/purge", ask, Purged)
    if not ask.dry_run:
        purge_spool(client.settings.home, client.project, texts)
    return done


def purge_text(done: Purged) -> str:
    verb = "Would purge" if done.dry_run else "Purged"
    lines = [f"{verb} {len(done.ids)} memories and {done.messages} messages. {' '.join(done.ids)}".strip()]
    if done.quoted_by:
        lines.append(f"Some of the same words are also in: {' '.join(done.quoted_by)}")
    if done.backups:
        lines += ["These backups still hold the text. Delete them to be rid of it:", *done.backups]
    return "\n".join(lines)


def rivals_text(memory: Memory) -> str:
    """What to add to the reply to a write."""
    lines = "".join(f"\n[{rival.id}] {rival.title}" for rival in memory.may_replace or ())
    advice = f"`cortex conflicts --resolve ID --with {memory.id}`"
    return lines and f"\nIt may replace:{lines}\nIf it does, retire the old one: {advice}"


def proposals_text(client: Cortex, topic: str) -> str:
    """What to add to a list of patterns: those on the topic that nobody has accepted yet."""
    sought = {word[:5] for word in topic.lower().split() if len(word) > 3}
    return "".join(
        f"\n{render.entry(proposal, proposal.body)}"
        for proposal in client.memories(status="proposed", category="pattern", limit=5).memories
        if not topic.strip() or any(word in proposal.title.lower() for word in sought)
    )


def links_text(found: Neighbourhood) -> str:
    ids = {memory.id for memory in found.memories}
    ties = [f"{link.source} {link.type} {link.target}" for link in found.links]
    ties += [f"{m.superseded_by} supersedes {m.id}" for m in found.memories if m.superseded_by in ids]
    more = ["More are linked than are shown."] * found.more
    return "\n".join([*map(render.line, found.memories), "", *(ties or ["No links."]), *more])


def conflicts_text(found: Conflicts) -> str:
    pairs = [f"newer {render.line(pair.newer)}\nolder {render.line(pair.older)}" for pair in found.conflicts]
    more = [f"{found.total - len(pairs)} more."] * (found.total > len(pairs))
    return "\n\n".join([*pairs, *more]) or "No open conflicts."


def settle(client: Cortex, older: str, newer: str | None, both_hold: bool) -> tuple[Memory | Link, str]:
    """Resolve or dismiss a conflict. `newer` may be left out if the older memory is in only one."""
    older = client.memory(older).id
    if not newer:
        pairs = client.get("/conflicts", Conflicts, about=older).conflicts
        others = [pair.newer.id for pair in pairs if pair.older.id == older]
        if not others:
            raise NotFound(f"{older} is not the older side of an open conflict. See `cortex conflicts`.")
        if len(others) > 1:
            raise Invalid(f"{older} conflicts with {' and '.join(others)}. Name one of them as well.")
        [newer] = others
    if both_hold:
        link = client.post("/conflicts/dismiss", {"older": older, "newer": newer}, Link)
        return link, f"Both hold: {older} and {link.source}."
    memory = act(client, "supersede", older, by=newer)
    return memory, f"Replaced by {memory.superseded_by}: {render.line(memory)}"


def review(client: Cortex, ref: str, accept: bool) -> Memory:
    proposal = client.memory(ref)
    if proposal.retired != "proposed":
        raise Invalid(f"{proposal.id} is {proposal.status}, not a proposal. `cortex reflect` lists those.")
    return act(client, "restore" if accept else "forget", proposal.id)


def reflect(client: Cortex, dry_run: bool) -> tuple[Reflection, str]:
    done = client.post("/reflect", {"dry_run": dry_run}, Reflection)
    proposals = client.memories(status="proposed").memories
    lines = [
        f"{found.action}: {render.one_line(found.title)} ({' '.join(found.sources[:8])}"
        + f" and {len(found.sources) - 8} more" * (len(found.sources) > 8)
        + ")"
        for found in done.findings
    ] or ["Nothing to tidy."]
    if done.dry_run:
        lines.append("This was a dry run: nothing was changed.")
    if proposals:
        lines += ["", "Proposals to accept or dismiss:", *(render.entry(m, m.body) for m in proposals)]
    return done, "\n".join(lines)
