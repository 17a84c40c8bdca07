"""Conversations on the wire, and the citations that name a part of one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.wire import Count, Instant, Name, Paths, Reply, Request

Role = Literal["user", "assistant", "tool"]

_ID = r"[A-Za-z0-9_][A-Za-z0-9._:-]{0,127}"
SESSION_ID = f"^{_ID}$"
_CITATION = re.compile(rf"@session/({_ID})(?:#m([1-9]\d{{0,8}})(?:[-–]m?([1-9]\d{{0,8}}))?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Citation:
    """`@session/ID#m42-58`, both ends included. With no range it names the whole conversation."""

    session: str
    first: int = 0
    last: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _CITATION.fullmatch(text.strip().strip("[]()`.,"))
        if not found or (found[3] and int(found[3]) < int(found[2])):
            raise Invalid(f"{limits.clip(text, 80)!r} is not a citation. Write it as @session/ID#m42-58.")
        return cls(found[1], int(found[2] or 0), int(found[3] or found[2] or 0))

    @classmethod
    def replace_all(cls, text: str, change: "Callable[[Citation], Citation]") -> str:
        def changed(found: re.Match[str]) -> str:
            cited = cls(found[1], int(found[2] or 0), int(found[3] or found[2] or 0))
            new = change(cited)
            return found[0] if new == cited else str(new)

        return _CITATION.sub(changed, text)

    @classmethod
    def split(cls, text: str) -> "list[str | Citation]":
        """The citations in `text`, and the words around them."""
        parts: list[str | Citation] = []
        end = 0
        for found in _CITATION.finditer(text):
            # A full stop after "@session/ID" ends the sentence, though an id may hold one.
            session = found[1] if found[2] else found[1].rstrip(".:")
            parts.append(text[end : found.start()])
            parts.append(cls(session, int(found[2] or 0), int(found[3] or found[2] or 0)))
            end = found.end() - (len(found[1]) - len(session))
        return [*parts, text[end:]]

    @staticmethod
    def starts(text: str) -> bool:
        return text.strip().lstrip("[(`").lower().startswith("@session/")

    def __str__(self) -> str:
        if not self.first:
            return f"@session/{self.session}"
        if self.last > self.first:
            return f"@session/{self.session}#m{self.first}-{self.last}"
        return f"@session/{self.session}#m{self.first}"


class MessageIn(BaseModel):
    """Words, a tool call (`assistant` with a `tool`, its arguments as `text`) or a tool's result (`tool`)."""

    model_config = ConfigDict(extra="forbid")  # its text is cleaned with the request that carries it

    key: Name = Field(min_length=1, description="Its id at the source. A known key is not stored again.")
    role: Role
    text: str
    tool: Name | None = None
    call_id: Name | None = Field(default=None, description="Pairs a tool call with its result.")
    paths: Paths = Field(default=[], max_length=200, description="The files that a tool call changes.")
    failed: bool = False
    at: Instant | None = None

    @field_validator("text")
    @classmethod
    def _bounded(cls, text: str) -> str:
        limits.require_within(limits.size(text), limits.MEMORY_BYTES, "A message", "Cut it or split it.")
        return text


class MessagesIn(Request):
    text_limit = limits.REQUEST_BYTES
    text_name = "The request"

    messages: list[MessageIn] = Field(default=[], max_length=1000)
    agent: Name | None = None
    branch: Name | None = None
    position: Count | None = Field(default=None, description="How far the source has been read.")


class Message(Reply):
    n: int = Field(description="Its number in citations, from 1.")
    role: Role
    text: str
    tool: str | None = None
    call_id: str | None = None
    paths: list[str] = []
    failed: bool = False
    at: datetime | None = None

    @property
    def is_speech(self) -> bool:
        return self.role != "tool" and not self.tool


class Messages(Reply):
    session: str
    messages: list[Message]
    next: int | None = Field(default=None, description="Pass it as `first` for the rest of the range.")


class Appended(Reply):
    stored: int = Field(description="How many of the messages were new.")
    messages: int = Field(description="How many the conversation now has.")
    position: int
    masked: int = Field(default=0, description="How many of the new ones hold a masked secret.")


class Session(Reply):
    id: str
    agent: str | None
    branch: str | None
    title: str = Field(description="The start of its first prompt. Empty if no message is stored.")
    started_at: datetime
    updated_at: datetime
    messages: int
    injected_tokens: int = Field(description="What hooks have put into it, in all.")
    failures: int = Field(default=0, description="How many of its tool calls failed.")
    parent: str | None = Field(default=None, description="For a subagent's, the one that started it.")
    recorded: str | None = Field(default=None, description="The title of the last memory written in it.")


class Sessions(Reply):
    sessions: list[Session]
    next: str | None = Field(default=None, description="Pass it as `before` for the next page.")


class OutlineLine(Reply):
    citation: str
    first: int
    last: int
    text: str

    def __str__(self) -> str:
        return f"{self.citation} {self.text}"


class Conversation(Session):
    outline: list[OutlineLine]
    memories: list[Item] = Field(description="The changes and notes that were recorded in it.")


class Injection(Reply):
    """Text that a hook put before the agent."""

    n: int
    event: str
    subject: str = Field(description="The file, commit or kind of subagent, if the event has one.")
    subagent: str
    text: str
    tokens: int
    shown: list[str] = Field(description="Ids of the memories in it.")
    compacted: bool = Field(description="The conversation has been compacted since.")
    at: datetime


class Injections(Reply):
    injections: list[Injection]
    tokens: int


class SessionListing(Request):
    agent: Name | None = None
    before: Name = Field(default="", description="The `next` of the page before.")
    limit: int = Field(default=20, ge=1, le=500)
