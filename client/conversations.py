"""Storing a conversation, and expanding a citation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from cortex_memory.client.api import Cortex, parse, segment
from cortex_memory.protocol import render
from cortex_memory.protocol.conversations import (
    Appended,
    Citation,
    Conversation,
    Message,
    Messages,
    MessagesIn,
)
from cortex_memory.protocol.errors import NotFound
from cortex_memory.protocol.outline import verbatim


def append(client: Cortex, session: str, messages: Sequence[dict[str, Any]], **fields: Any) -> Appended:
    """Each message has the fields of `MessageIn`."""
    batch = parse(MessagesIn, messages=list(messages), **fields)
    return client.post(f"/sessions/{segment(session)}/messages", batch, Appended)


def messages(client: Cortex, session: str, first: int = 1, last: int | None = None) -> Iterator[Message]:
    """Every message of a range, however many pages that takes."""
    start: int | None = first
    while start:
        page = client.get(f"/sessions/{segment(session)}/messages", Messages, first=start, last=last)
        yield from page.messages
        start = page.next


def expand(client: Cortex, citation: Citation) -> tuple[Conversation | Messages, str]:
    """The exact messages of a range or, with no range, the outline: as the daemon gave them, and as text."""
    route = f"/sessions/{citation.session}"
    if not citation.first:
        conversation = client.get(route, Conversation)
        return conversation, _outlined(conversation)
    page = client.get(f"{route}/messages", Messages, first=citation.first, last=citation.last)
    if not page.messages:
        raise NotFound(f"There is no such message. {Citation(citation.session)} gives the ranges that exist.")
    rest = f"\n\n[The rest is {replace(citation, first=page.next)}]" if page.next else ""
    return page, verbatim(page.messages) + rest


def _outlined(conversation: Conversation) -> str:
    day = f"{conversation.started_at.astimezone():%Y-%m-%d}"
    facts = (conversation.agent, conversation.branch, day, f"{conversation.messages} messages")
    lines = [f"{Citation(conversation.id)} ({render.one_line(', '.join(filter(None, facts)))})"]
    lines += map(str, conversation.outline)
    return "\n".join([*lines, *(f"Recorded: {render.line(memory)}" for memory in conversation.memories)])
