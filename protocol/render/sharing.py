"""What sharing through git has to say, as text."""

import json
from collections.abc import Sequence

from cortex_memory.protocol.limits import size
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render import items
from cortex_memory.protocol.render.text import counted, memory_count, one_line
from cortex_memory.protocol.sharing import (
    DEFAULT_REF,
    MARK_FILE,
    Exchanged,
    Offer,
    Offers,
    OutgoingMemory,
    Standing,
)

_MOST_LISTED = 50
_MOST_REASONS = 3
_OUTCOMES = {
    ("rule", True): "Accepted, so it can fail `cortex check --strict`",
    ("rule", False): "Dismissed, so it stays a hint",
    ("pin", True): "Pinned",
    ("pin", False): "Left unpinned",
    ("edit", True): "The other wording now stands",
    ("edit", False): "This wording stays",
}


def preview(address: str, ref: str, ready: Sequence[OutgoingMemory], held: int, shared: int) -> str:
    lines = [f"This publishes to {ref} at {address}.", "Everyone with access to that repository can read:"]
    lines += [f"  [{memory.id}] {memory.title} ({memory.kind})" for memory in ready[:_MOST_LISTED]]
    if len(ready) > _MOST_LISTED:
        lines.append(f"  and {len(ready) - _MOST_LISTED:,} more, which `cortex recent` lists")
    if shared:
        lines.append(f"  {memory_count(shared)} that went or came through sharing before")
    if held:
        lines.append(f"  {memory_count(held)} about unpushed commits, once you push those")
    lines += [
        "  whatever you or your agents record in this project from now on",
        "Conversations, your personal scope, diffs and imported documents stay on this machine.",
        "For fewer readers, give the URL of a private repository instead.",
    ]
    return "\n".join(lines)


def exchanged(done: Exchanged) -> str:
    if done.publishing:
        sent = memory_count(done.sent)
        lines = [f"Shared with {done.remote}: sent {sent}, received {len(done.changed):,}."]
    elif done.has_ref:
        lines = [f"Received {memory_count(len(done.changed))} from {done.remote}."]
    else:
        lines = [_elsewhere(done.remote)]
    if done.erased:
        lines.append(f"Took {memory_count(done.erased)} out of the ref's history. The host may keep a copy.")
    if done.purged:
        lines.append(f"Purged here, as a teammate did: {' '.join(done.purged)}")
    if done.held:
        lines.append(f"Held back {memory_count(done.held)} about unpushed commits.")
    return "\n".join([*lines, *_waiting(done.offers)])


def received_first(done: Exchanged, publishing: bool) -> str:
    if not done.has_ref and not publishing:
        return _elsewhere(done.remote)
    lines = [f"Received {memory_count(len(done.changed))} that the team shares on {done.remote}."]
    if not publishing:
        lines.append(f"Nothing of yours is published unless you run `cortex share {done.remote}`.")
    return "\n".join([*lines, *_waiting(done.offers)])


def _elsewhere(remote: str) -> str:
    """It does not suggest this remote, since the team may have chosen one with fewer readers."""
    return (
        f"The team shares its memories, but none have come from {remote}. "
        "If they are in another repository, ask for its URL and run `cortex share URL`."
    )


def problems(done: Exchanged) -> list[str]:
    if not done.refused:
        return done.notices
    reasons = [f"  {one_line(reason, 300)}" for reason in list(dict.fromkeys(done.refused))[:_MOST_REASONS]]
    left_out = counted(len(done.refused), "entry", "entries")
    return [*done.notices, f"Left out {left_out} of the ref that Cortex cannot take:", *reasons]


def standing(found: Standing) -> list[str]:
    if found.publishing:
        line = f"Sharing with {found.remote} at {found.ref}: {found.unsent:,} unsent"
        line += f", of which {found.held:,} about unpushed commits." if found.held else "."
    elif not found.has_ref:
        line = _elsewhere(found.remote)
    else:
        line = f"Receiving from {found.remote}, and publishing nothing: {found.unsent:,} unsent."
        line += f" To publish, run `cortex share {found.remote}`."
    return [line, *_waiting(found.offers), *found.notices]


def _waiting(offers: int) -> list[str]:
    return [f"From teammates, for you to decide in `cortex inbox`: {offers:,}."] if offers else []


def lost(number: int, remote: str) -> str:
    return (
        f"The ref on {remote} was deleted or rewritten, and lacks records of {memory_count(number)}. "
        f"They are kept here. To publish them again, run `cortex share {remote}`."
    )


def unreachable(remote: str, error: Exception) -> str:
    return f"Cannot reach {remote}, so sharing waits for the next sync. {one_line(str(error), 300)}"


def refused(remote: str, ref: str, error: Exception) -> str:
    advice = "Check that you may push to it."
    if ref == DEFAULT_REF:
        advice = f"If it takes only branches, run `cortex share {remote} --ref cortex-memory`."
    return f"{remote} refused {ref}, so nothing was sent. {advice}\n{error}"


def not_rewritten(remote: str, ref: str, error: Exception) -> str:
    return (
        f"{remote} refused to have {ref} rewritten, so purged text is still in its history. "
        f"Have an administrator allow a forced push to it, then run `cortex sync`.\n{error}"
    )


def offers(found: Offers) -> str:
    parts = [_offer(offer) for offer in found.offers]
    if found.total > len(parts):
        parts.append(f"{found.total - len(parts)} more.")
    return "\n\n".join(parts)


def _offer(offer: Offer) -> str:
    by, memory = one_line(offer.by, 60), offer.memory
    if offer.other:
        return "\n".join(
            [
                f"{offer.id}: an edit by {by} lost to one made at the same time. Accept it to use its words.",
                f"stands {_in_full(memory)}",
                f"lost   {_in_full(offer.other)}",
            ]
        )
    if offer.type == "pin":
        heading = f"{offer.id}: {by} pinned it, or changed it while pinned. Accept it for every briefing."
    else:
        heading = f"{offer.id}: a rule from {by}. It is only a hint until you accept it."
    return f"{heading}\n{_in_full(memory)}"


def _in_full(memory: Memory) -> str:
    lines = items.details(memory).splitlines()
    details = [f"  {one_line(line, 500)}" for line in lines[:20]]
    if len(lines) > 20 or any(size(line) > 500 for line in lines):
        details.append(
            f"  This is only part of it. Read the rest before you accept it: cortex show {memory.id}"
        )
    return "\n".join([items.line(memory), *details])


def decided(offer: Offer) -> str:
    if offer.accepted is None:
        return f"It waits again: {items.line(offer.memory)}"
    outcome = _OUTCOMES[offer.type, offer.accepted]
    lines = [f"{outcome}: {items.line(offer.memory)}", f"To take it back: cortex inbox --undo {offer.id}"]
    if offer.type == "rule" and offer.accepted and offer.memory.forbid:
        entry = f"{offer.memory.id}: {json.dumps(offer.memory.forbid, ensure_ascii=False)}"
        lines.append(f"For it to fail CI too, commit this in {MARK_FILE}:\nenforce:\n  {entry}")
    return "\n".join(lines)
