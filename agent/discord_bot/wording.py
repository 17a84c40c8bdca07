"""Text as Discord takes it."""

import re
from collections.abc import Sequence

from cortex_memory.agent.events import Event
from cortex_memory.protocol.render.text import one_line

MESSAGE_CHARS = 2000
_STATUS_LINES = 8
_FENCE = re.compile(r" {0,3}```([\w+-]{0,20})[^`]*")
_ROOM = MESSAGE_CHARS - 40  # the rest is for the fences that close and reopen a block of code


def split(text: str) -> list[str]:
    """Messages that fit, cut between lines where that can be done. A block of code goes on in the next."""
    messages = []
    current, fence = "", ""
    for piece in _pieces(text):
        if _length(current + piece) > _ROOM:
            messages.append(current.rstrip("\n") + ("\n```" if fence else ""))
            current = fence
        current += piece
        if marker := _FENCE.fullmatch(piece):
            fence = "" if fence else f"```{marker[1]}\n"
    return [message for message in [*messages, current] if message.strip()]


def _pieces(text: str) -> list[str]:
    """Its lines, with those that are too long for one message cut, after a word if possible."""
    pieces = []
    for line in text.splitlines(keepends=True):
        if _length(line) <= _ROOM:
            pieces.append(line)
        else:
            pieces += re.findall(r"(?s).{1,400}\s|.{1,400}", line)
    return pieces


def _length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2  # an emoji may count as two


def block(text: str, language: str = "") -> str:
    """As code, where no markup can hide or change a word. Its own backticks cannot end the block."""
    safe = re.sub("`(?=`)", "`\u200b", text)
    return f"```{language}\n{safe}\n```"


def status(heading: str, events: Sequence[Event]) -> str:
    """The last steps of a turn."""
    lines = []
    for event in events:
        if event.kind in ("call", "notice"):
            lines.append(one_line(event.text, 100))
        elif event.kind == "failure":
            lines.append(f"  {one_line(event.text, 100)}")
        elif event.kind == "diff":
            _, name, *body = event.text.split("\n")
            signs = [line[:1] for line in body]
            lines.append(
                f"  {one_line(name.removeprefix('+++ b/'), 80)}: +{signs.count('+')} -{signs.count('-')}"
            )
    if not lines:
        return heading
    return "\n".join([heading, block("\n".join(lines[-_STATUS_LINES:]))])


def outcome(events: Sequence[Event]) -> str:
    """What is said when the work is done: the model's last words or a command's reply, then the warnings."""
    words, others = "", []
    for event in events:
        if event.kind == "text":
            words += event.text
        elif event.kind == "call":
            words = ""
        elif event.kind == "reply":
            others.append(block(event.text))
        elif event.kind == "warning":
            others.append(event.text)
    return "\n\n".join([words, *others]).strip()
