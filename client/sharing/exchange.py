"""One sync with the remote: receive what is new there, then send what is new here."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from cortex_memory.client.git.runner import GitError, GitRefused
from cortex_memory.client.sharing.remote import Remote, find, folder
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Conflict, Forbidden, Invalid
from cortex_memory.protocol.render import sharing as words
from cortex_memory.protocol.sharing import (
    BATCH_BYTES,
    LINES_AT_ONCE,
    Exchanged,
    Outgoing,
    OutgoingMemory,
    Standing,
)

if TYPE_CHECKING:
    from cortex_memory.client.sharing.mirror import Mirror

_TRIES = 8  # each one that fails means that a teammate's push has gone through
_LOCK_SECONDS = 600


@dataclass
class Sorted:
    """Unsent memories, by whether their commits have been pushed."""

    ready: list[OutgoingMemory] = field(default_factory=list)  # each with only the records that may go
    held: list[OutgoingMemory] = field(default_factory=list)


def sort_out(remote: Remote, outgoing: Outgoing) -> Sorted:
    records = [record for memory in outgoing.memories for record in memory.records]
    pushed = remote.pushed({sha for record in records for sha in record.needs})
    found = Sorted()
    for memory in outgoing.memories:
        if ready := [record for record in memory.records if pushed.issuperset(record.needs)]:
            found.ready.append(memory.model_copy(update={"records": ready}))
        # A commit that was only a step in a rebase is never pushed, and nobody misses word of it.
        elif not all(record.is_aside for record in memory.records):
            found.held.append(memory)
    return found


def standing(workspace: Workspace, remote: Remote) -> Standing:
    """It contacts no remote."""
    outgoing = workspace.client.outgoing(remote.sender, preview=True)
    unsent = sort_out(remote, outgoing)
    notices = list(outgoing.notices)
    if remote.notice:
        notices.append(remote.notice)
    if outgoing.lost and remote.publishing:
        notices.append(words.lost(outgoing.lost, remote.label))
    return Standing(
        remote=remote.label,
        ref=remote.ref,
        publishing=remote.publishing,
        has_ref=bool(outgoing.tip),
        unsent=len(unsent.ready) + len(unsent.held) + len(outgoing.purges),
        held=len(unsent.held),
        offers=workspace.client.offers(limit=1).total,
        notices=notices,
    )


def exchange_if_shared(workspace: Workspace) -> Exchanged | None:
    remote = find(workspace)
    return exchange(workspace, remote) if remote else None


def exchange(workspace: Workspace, remote: Remote, *, everything: bool = False) -> Exchanged:
    """With `everything`, also send what was sent before but is not in the ref. That takes a person's word."""
    done = Exchanged(remote=remote.label, publishing=remote.publishing)
    if remote.notice:
        done.notices.append(remote.notice)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder(workspace) / "lock", timeout=_LOCK_SECONDS))
        except Timeout:
            raise Conflict(f"Another sync of {workspace.project} is running. Try again later.") from None
        try:
            _Exchange(workspace, remote, stack, done).run(everything)
        except GitError as error:
            done.notices.append(words.unreachable(remote.label, error))
        except (Invalid, Forbidden) as error:
            done.failure = str(error)
    if done.changed:
        done.offers = workspace.client.offers(limit=1).total
    done.notices = list(dict.fromkeys(done.notices))
    return done


@dataclass
class _Exchange:
    workspace: Workspace
    remote: Remote
    stack: ExitStack
    done: Exchanged

    @cached_property
    def mirror(self) -> "Mirror":
        from cortex_memory.client.sharing.mirror import Mirror  # a sync with nothing new does without

        return self.stack.enter_context(Mirror(folder(self.workspace) / "memory.git", self.remote))

    def run(self, everything: bool) -> None:
        tip = self.remote.tip()
        self.done.reached, self.done.has_ref = True, bool(tip)
        for attempt in range(_TRIES):
            outgoing = self._outgoing()
            if self._must_fetch(tip, outgoing):
                tip = self.mirror.fetch() if tip else None
                self._receive(outgoing.tip, tip)
                outgoing = self._outgoing()
            if not self.remote.publishing:
                return
            if everything and outgoing.lost:
                self.workspace.client.send_again()
                outgoing = self._outgoing()
            try:
                self._send(tip, outgoing)
                return
            except GitRefused as refusal:
                moved_to = self.remote.tip()
                if moved_to == tip and "cannot lock ref" not in str(refusal):
                    raise Invalid(words.refused(self.remote.label, self.remote.ref, refusal)) from None
                tip = moved_to
                time.sleep(random.uniform(0, 0.1 * attempt))
        self.done.notices.append(f"Others kept pushing to {self.remote.label}, so the next sync will send.")

    def _outgoing(self) -> Outgoing:
        outgoing = self.workspace.client.outgoing(self.remote.sender)
        self.done.notices += outgoing.notices
        return outgoing

    def _must_fetch(self, tip: str | None, outgoing: Outgoing) -> bool:
        if tip != outgoing.tip:
            return True
        if not tip or not self.remote.publishing:
            return False
        # A new commit is made on the tip, which the daemon may know from another machine's copy.
        has_work = bool(outgoing.memories or outgoing.purges or outgoing.lost)
        return has_work and not self.mirror.has(tip)

    def _receive(self, known: str | None, tip: str | None) -> None:
        """Deliver what `tip` has and `known` lacks. If anything has left the ref, deliver all of it."""
        if not tip:
            self._deliver([], None, anew=True)
            return
        if known and self.mirror.has(known):
            added, removed = self.mirror.changes(known, tip)
            if not removed:
                self._deliver(added, tip, anew=False)
                return
        self._deliver(self.mirror.changes(None, tip)[0], tip, anew=True)
        if known:
            self.mirror.drop_old_history()

    def _deliver(self, batches: Iterable[bytes], tip: str | None, anew: bool) -> None:
        for lines, is_last in self._parts(batches):
            arrived = self.workspace.client.deliver(self.remote.sender, lines, anew, tip if is_last else None)
            anew = False
            self.done.changed = list({*self.done.changed, *arrived.changed})
            self.done.purged += arrived.purged
            self.done.refused += arrived.refused

    def _parts(self, batches: Iterable[bytes]) -> Iterator[tuple[list[str], bool]]:
        """Lines that fit one request, and whether they are the last."""
        part: list[str] = []
        size = 0
        for batch in sorted(batches):
            try:
                lines = self.mirror.lines(batch)
            except Invalid as error:
                self.done.refused.append(str(error))
                continue
            for line in lines:
                if len(part) == LINES_AT_ONCE or size + len(line) > BATCH_BYTES:
                    yield part, False
                    part, size = [], 0
                part.append(line.decode(errors="replace"))
                size += len(line)
        yield part, True

    def _send(self, tip: str | None, outgoing: Outgoing) -> None:
        if outgoing.lost:
            self.done.notices.append(words.lost(outgoing.lost, self.remote.label))
            if not tip:  # someone has deleted the ref, and may have had a reason
                return
        unsent = sort_out(self.remote, outgoing)
        self.done.held = len(unsent.held)
        lines = [record.line.encode() for memory in unsent.ready for record in memory.records]
        purges = [line.encode() for line in outgoing.purges.values()]
        if purges and self._rewrite(tip, lines + purges, outgoing):
            self.done.sent = len(unsent.ready)
        elif lines or purges:
            # If the history cannot be rewritten, the other clones still hear of each purge.
            commit = self.mirror.append(tip, lines, *([purge] for purge in purges))
            if commit != tip:
                self.mirror.push(commit, over=tip)
            self.done.sent = len(unsent.ready)
            self._receive(tip, commit)

    def _rewrite(self, tip: str | None, lines: list[bytes], outgoing: Outgoing) -> bool:
        """Gives False if the remote does not allow it."""
        commit = self.mirror.rewrite(tip, lines, purged=outgoing.purges)
        try:
            self.mirror.push(commit, over=tip)
        except GitRefused as refusal:
            if self.remote.tip() != tip or "cannot lock ref" in str(refusal):
                raise
            self.done.failure = words.not_rewritten(self.remote.label, self.remote.ref, refusal)
            return False
        self.done.erased = len(outgoing.purges)
        self._receive(None, commit)
        self.mirror.drop_old_history()
        return True
