"""Markdown for people: an export as one page, and the review of a pull request."""

import json
import re
from collections.abc import Iterable, Iterator

from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import OWN_FIELDS, Memory
from cortex_memory.protocol.reasons import Review, Reviewed
from cortex_memory.protocol.render import guard, items
from cortex_memory.protocol.render.text import one_line, visible

_HEADINGS = {"knowledge": "Knowledge", "episode": "Conversations"}
_ORDER = sorted(OWN_FIELDS, key=lambda kind: (kind == "episode", kind == "change", kind))
# What a forge makes a link, a mention or an emoji of, even if it is escaped: an address, @ann, #12, GH-12,
# GitLab's !12 and %12, and :tada:. Only a code span keeps these as they are.
_LIVE = re.compile(r"(?i)://|www\.|mailto:|xmpp:|@[\w\"]|[#!%$&]\d|\bGH-\d|:[\w+-]{1,40}:(?<!\d:)|:100:")
_MARKUP = re.compile(r"[\\`*\[\]<>&~|$#]|(?<![^\W_])_|_(?![^\W_])")


def page(project: str, export: Iterable[bytes]) -> Iterator[str]:
    """Forgotten and proposed memories are left out, and so are diffs and earlier wordings.

    The order is fixed, times are in UTC and nothing counts or dates the page, so a diff shows only changes.
    """
    entries: dict[str, list[str]] = {kind: [] for kind in _ORDER}
    for record in map(json.loads, export):
        if record["record"] == "memory" and record.get("retired") not in ("forgotten", "proposed"):
            entries[record["kind"]].append(_entry(Memory(**record)))
    yield f"# {_inline(project)}\n"
    for kind, texts in entries.items():
        if texts:
            yield f"\n## {_HEADINGS.get(kind, f'{kind.capitalize()}s')}\n"
            yield from texts


def _entry(memory: Memory) -> str:
    facts = {
        "Id": memory.id,
        "Date": f"{memory.at:%Y-%m-%d}",
        "Status": memory.status != "active" and memory.status,
        "Replaced by": memory.superseded_by,
        "Category": memory.category,
        "Commit": memory.sha,
        "Due": memory.due and f"{memory.due:%Y-%m-%d %H:%M %Z}",
        "Author": memory.author,
        "Files": ", ".join(memory.paths),
        "Tags": ", ".join(memory.tags),
    }
    parts = [
        f"### {_inline(memory.title)}",
        "\n".join(f"- {label}: {_inline(value)}" for label, value in facts.items() if value),
        _quoted(memory.body),
        *(f"{name.capitalize()}:\n{_quoted(text)}" for name, text in memory.prose.items()),
    ]
    return "\n" + visible("\n\n".join(filter(None, parts))) + "\n"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*\[<&]|\b_|_\b|#$", r"\\\g<0>", " ".join(visible(text).split()))


def _quoted(text: str) -> str:
    """In a quote, a heading or an open code fence cannot take over the rest of the page."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines())


def review(found: Review) -> str:
    explained = [commit for commit in found.commits if commit.memories]
    blocks = [
        *_findings(found),
        "## Why these commits were made",
        f"With a recorded reason: {len(explained)} of {len(found.commits)}.",
    ]
    for commit in explained:
        blocks.append(f"### {_commit(commit)}")
        for item in commit.memories:
            blocks += _reasons(item, commit.subject)
    lists = {
        "Decisions that this diff touches": [_literal(items.line(item)) for item in found.decisions],
        "Risks in these files": [_literal(items.line(item)) for item in found.risks],
        "Tried before, and given up": [_literal(items.line(attempt.memory)) for attempt in found.attempts],
        "No recorded reason": [_commit(commit) for commit in found.commits if not commit.memories],
    }
    for title, lines in lists.items():
        if lines:
            blocks += [f"## {title}", "\n".join(f"- {line}" for line in lines)]
    if found.unexplained:
        blocks.append('Record one with `cortex register --sha SHA --why "..."`.')
    return "\n\n".join(blocks)


def _findings(found: Review) -> list[str]:
    lines = [
        f"- {_literal(f'{guard.place(each)} {each.kind}: {guard.statement(each)}')}"
        for each in found.findings
    ]
    blocks = ["## Findings", "\n".join(lines)] if lines else []
    if any(each.kind in ("undoes-fix", "repeats-reverted") for each in found.findings):
        blocks.append(
            "If one is meant, name its commit in a commit message or a recorded reason, and say why."
        )
    return blocks + [_literal(notice) for notice in found.notices]


def _commit(commit: Reviewed) -> str:
    return f"`{commit.sha[:10]}` {_literal(commit.subject)}"


def _reasons(item: Item, subject: str) -> Iterator[str]:
    if item.title != subject:
        yield f"**{_literal(item.title)}**"
    if item.body.strip():
        yield _literal(item.body, 2000)
    points = [f"- Decision: {_literal(text)}" for text in item.decisions or ()]
    points += [f"- Risk: {_literal(text)}" for text in item.risks or ()]
    points += [f"- {_literal(str(mark))}" for mark in items.marks(item)]
    if points:
        yield "\n".join(points)


def _literal(text: str, limit: int = 700) -> str:
    """One line that Markdown shows as it is: no markup, HTML, link or mention."""
    line = "".join(map(_literal_word, re.split(r"([ `])", one_line(text, limit))))
    # At the start of a line, these would begin a list or underline a heading.
    return re.sub(r"^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", line)


def _literal_word(word: str) -> str:
    if _LIVE.search(word):
        return f"`{word}`"
    return _MARKUP.sub(r"\\\g<0>", word)
