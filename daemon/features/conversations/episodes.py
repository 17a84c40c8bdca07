"""Ties conversations to memories. Each stretch is an episode whose key is its citation."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from asyncpg import Record

from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.save import save_all
from cortex_memory.daemon.store.write import Write
from cortex_memory.daemon.text.scrubbing import everywhere
from cortex_memory.protocol.conversations import Citation, Message
from cortex_memory.protocol.drafts import EpisodeIn
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.render.conversations import Stretch, edited
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.traces import MARK

SQL = load_queries(__name__)
_MESSAGE_BYTES = 16 * KB
_EPISODE_BYTES = 64 * KB
_CUT = " [… the rest is not searched. Recall the citation to read it]"
_COMMITTED = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,64})\] ", re.MULTILINE)  # as `git commit` reports


def is_stretch(memory: Memory) -> bool:
    return memory.kind == "episode" and Citation.starts(memory.key)


def is_copy(memory: Memory) -> bool:
    """Of a conversation: the episode of a stretch, or a checkpoint."""
    return is_stretch(memory) or (memory.kind == "episode" and memory.origin == "hook")


async def extend(write: Write, was: Citation, last: int) -> None:
    """The episode of a stretch that has grown keeps its id, and cites the longer range."""
    for episode in await read.find(write.db, write.project.id, Filter(kinds=["episode"], keys=[str(was)])):
        await write.amend(episode, "revised", key=str(replace(was, last=last)))


async def record(write: Write, session: Record, parts: Sequence[Stretch]) -> None:
    """Only what was said is indexed: tool output would drown it."""
    drafts = []
    for part in parts:
        speech = [message for message in part if message.is_speech and message.text.strip()]
        if not speech:
            continue
        title = one_line(speech[0].text.strip()) or "(no text)"
        rest = speech[1:] if title == speech[0].text.strip() else speech  # or its words would count twice
        said = "\n".join(f"{message.role}: {clip(message.text, _MESSAGE_BYTES, _CUT)}" for message in rest)
        drafts.append(
            EpisodeIn(
                key=str(Citation(session["id"], part[0].n, part[-1].n)),
                title=title,
                body=clip(said, _EPISODE_BYTES, _CUT),
                paths=edited(part),
                at=part[0].at,
                origin="import",
                session=session["id"],
                agent=session["agent"],
                branch=session["branch"],
            )
        )
    await save_all(write, drafts)


def scrubbed(episode: Memory, scrub: Callable[[str], str]) -> dict[str, Any]:
    """The attributes of an episode, without some purged words."""
    names = ("title", "body", "paths", "tags", "author", "agent", "branch")
    values = {name: everywhere(getattr(episode, name), scrub) for name in names}
    # A title that was clipped from the first message may end in the middle of the words.
    start = episode.title.removeprefix("Checkpoint: ").removesuffix("…")
    if start in " ".join(episode.body.split()) and start not in " ".join(values["body"].split()):
        values["title"] = MARK
    return values


def commits_made(messages: Sequence[Message]) -> list[str]:
    return [sha for message in messages if message.role == "tool" for sha in _COMMITTED.findall(message.text)]


async def link_commits(write: Write, session: str, shas: Sequence[str]) -> list[Memory]:
    """The changes of these commits. Those that name no conversation get this one."""
    changes = await read.by_query(write.db, SQL["changes"], write.project.id, shas) if shas else []
    return [await write.amend(change, "linked", session=change.session or session) for change in changes]
