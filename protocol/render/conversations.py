"""A conversation as text: a cited outline, or its exact messages. Pure, and made with no model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise

from cortex_memory.protocol.conversations import Citation, Conversation, Message, Messages, OutlineLine
from cortex_memory.protocol.limits import clip, size
from cortex_memory.protocol.render import items
from cortex_memory.protocol.render.text import counted, one_line, printable

STRETCH_MESSAGES = 40
LINE_BYTES = 260

Stretch = Sequence[Message]


def stretches(messages: Sequence[Message]) -> list[Stretch]:
    """Each prompt with the work that followed it. Later messages change only the last stretch."""
    found: list[list[Message]] = []
    for message in messages:
        if not found or message.role == "user" or len(found[-1]) == STRETCH_MESSAGES:
            found.append([])
        found[-1].append(message)
    return [*found]


def outline(session: str, messages: Sequence[Message], budget: int = 2000) -> list[OutlineLine]:
    """Lines that cite every message once, in `budget` tokens if that has room for one line.

    Each stretch gets a line while there is room. After that the older ones share lines.
    """
    parts = stretches(messages)
    if not parts:
        return []
    widest = size(f"{Citation(session, messages[-1].n, messages[-1].n + 1)} \n") + LINE_BYTES
    lines = [_line(session, [part]) for part in parts[-budget:]]
    if len(lines) == len(parts) and sum(size(f"{line}\n") for line in lines) <= 4 * budget:
        return lines
    room = max(1, 4 * budget // widest)
    older, shared = len(parts) - room // 2, room - room // 2
    cuts = sorted({older * step // shared for step in range(shared + 1)} | {*range(older, len(parts) + 1)})
    return [_line(session, parts[start:end]) for start, end in pairwise(cuts)]


def _line(session: str, parts: Sequence[Stretch]) -> OutlineLine:
    first, last = parts[0][0].n, parts[-1][-1].n
    text = _summary(parts[0]) if len(parts) == 1 else _topics(parts)
    citation = str(Citation(session, first, last))
    return OutlineLine(citation=citation, first=first, last=last, text=clip(text, LINE_BYTES))


def _summary(part: Stretch) -> str:
    """What was asked, what was done and the last thing said."""
    asked = [f"user: {one_line(message.text, 90)}" for message in part if message.role == "user"]
    said = [f"assistant: {one_line(m.text, 80)}" for m in part if m.role == "assistant" and m.is_speech]
    return " | ".join(filter(None, [*asked, _work(part), *said[-1:]])) or "tool output"


def _topics(parts: Sequence[Stretch]) -> str:
    messages = list(chain.from_iterable(parts))
    prompts = [message.text for message in messages if message.role == "user"]
    sample = prompts[:: max(1, -(-len(prompts) // 4))]
    quoted = "; ".join(one_line(prompt, 42) for prompt in sample)
    asked = f"{counted(len(prompts), 'prompt')}: {quoted}" if prompts else ""
    return " | ".join(filter(None, [asked, _work(messages)])) or "tool output"


def _work(messages: Sequence[Message]) -> str:
    files = edited(messages)
    tools = Counter(m.tool for m in messages if m.role == "assistant" and m.tool and not m.paths)
    failures = sum(message.failed for message in messages)
    facts = []
    if len(files) > 2:
        facts.append(f"edited {files[0]}, {files[1]} +{len(files) - 2}")
    elif files:
        facts.append(f"edited {', '.join(files)}")
    if tools:
        facts.append(", ".join(f"{tool} x{n}" if n > 1 else tool for tool, n in tools.most_common(3)))
    if failures:
        facts.append(f"{failures} failed")
    return one_line("; ".join(facts), 80)


def edited(messages: Sequence[Message]) -> list[str]:
    """The files that were changed, by calls that did not fail."""
    failed = {message.call_id for message in messages if message.failed and message.call_id}
    return list(dict.fromkeys(path for m in messages if m.call_id not in failed for path in m.paths))


def verbatim(messages: Sequence[Message]) -> str:
    """Each message under a header that gives its number."""
    return printable("\n\n".join(f"[m{m.n} {_speaker(m)}]\n{m.text}" for m in messages))


def _speaker(message: Message) -> str:
    if message.role == "tool":
        return "tool error" if message.failed else "tool result"
    return f"assistant calls {one_line(message.tool)}" if message.tool else message.role


def overview(conversation: Conversation) -> str:
    day = f"{conversation.started_at.astimezone():%Y-%m-%d}"
    facts = (conversation.agent, conversation.branch, day, counted(conversation.messages, "message"))
    lines = [f"{Citation(conversation.id)} ({one_line(', '.join(filter(None, facts)))})"]
    lines += map(str, conversation.outline)
    lines += [f"Recorded: {items.line(memory)}" for memory in conversation.memories]
    return "\n".join(lines)


def cited(page: Messages, citation: Citation) -> str:
    """A page of the cited messages, and the citation of those that it lacks."""
    text = verbatim(page.messages)
    if page.next:
        text += f"\n\n[The rest is {replace(citation, first=page.next)}]"
    return text
