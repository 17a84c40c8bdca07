"""The answers to questions as text: search, `why`, `ask`, timelines and one opened memory."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.facts import Answer, Quote, Timeline
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.limits import KB, clip
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.reasons import Blamed, Why
from cortex_memory.protocol.render import items
from cortex_memory.protocol.render.text import counted, one_line, printable
from cortex_memory.protocol.search import Hit, SearchOut

NOTHING = "Nothing recorded answers this."
NEAREST = 3
SNIPPETS_BYTES = 1000  # shared among the hits, so that a longer list is no longer to read
PAGE_BYTES = 12 * KB
_CREDITS = re.compile(r"(?mi)^[\w-]+-by: .*\n?")
_CAUTIONS_SHOWN = 3


def search(found: SearchOut, snippets_bytes: int = SNIPPETS_BYTES) -> str:
    hits, lines = found.hits, []
    if not hits:
        lines.append(NOTHING)
    elif found.weak:
        hits = hits[:NEAREST]
        lines.append(f"{NOTHING} The nearest, probably unrelated:")
    lines += [_hit(hit, min(300, snippets_bytes // len(hits))) for hit in hits]
    return "\n".join([*lines, *found.notices])


def _hit(hit: Hit, snippet_bytes: int) -> str:
    text = items.entry(hit, hit.snippet if hit.snippet != hit.title else "", snippet_bytes)
    if hit.signals:
        shares = sorted(hit.signals.items(), key=lambda signal: -abs(signal[1]))
        text += f"\n  score {hit.score:.2f}: " + ", ".join(f"{name} {share:+.2f}" for name, share in shares)
    return text


def opened(item: Item, squashed_with: Sequence[Item] = ()) -> str:
    """All of a memory, below the others that stand for the same squashed commit."""
    others = [f"Also in it: {items.entry(other, other.body)}" for other in squashed_with]
    return "\n".join([*others, items.whole(item)])


def paged(text: str, page: int, page_bytes: int = PAGE_BYTES) -> str:
    """One page of a text, saying how to get the next."""
    pages, rest = [], text.encode()
    while rest:
        pages.append(rest[:page_bytes].decode(errors="ignore"))
        rest = rest[len(pages[-1].encode()) :]
    if not 1 <= page <= len(pages):
        raise Invalid(f"There is no page {page}. Ask for one from 1 to {len(pages)}.")
    if page == len(pages):
        return pages[-1]
    return f"{pages[page - 1]}\n[Page {page} of {len(pages)}. For more, ask again with page={page + 1}.]"


def why(found: Why) -> str:
    paragraphs = [_place(found), *map(_blamed, found.commits)]
    if found.more_commits:
        paragraphs.append(
            f"{counted(found.more_commits, 'more commit')} wrote the rest. Ask about fewer lines."
        )
    if found.uncommitted_lines:
        paragraphs.append(f"Not committed yet: {counted(found.uncommitted_lines, 'line')}.")
    return printable("\n\n".join([*paragraphs, *_cautions(found), *found.notices]))


def _place(found: Why) -> str:
    if not found.start:
        return found.path
    if found.end == found.start:
        return f"{found.path}:{found.start}"
    return f"{found.path}:{found.start}-{found.end}"


def _blamed(commit: Blamed) -> str:
    facts = f"{commit.at:%Y-%m-%d}, {one_line(commit.author, 40)}, {counted(commit.lines, 'line')}"
    if commit.memories:
        body = "\n".join(map(_reasons, commit.memories))
    else:
        body = clip(_CREDITS.sub("", commit.body).strip(), 600, " […]")
    return f"{commit.sha[:10]} {one_line(commit.subject)} ({facts})\n{indent(body, '    ')}".rstrip()


def _reasons(item: Item) -> str:
    """A long reason is cut first, so that the decisions and risks after it are seen."""
    short = item.model_copy(update={"body": clip(item.body, 800, " […]")})
    return f"{items.line(item)}\n{clip(items.details(short, paths_shown=0), 1600, ' […]')}"


def _cautions(found: Why) -> Iterator[str]:
    shown = {item.id for commit in found.commits for item in commit.memories}
    groups = {
        "Decisions about this file": found.decisions,
        "Risks in this file": found.risks,
        "Tried in this file, and given up": [attempt.memory for attempt in found.attempts],
    }
    for title, group in groups.items():
        lines = [items.line(item) for item in group if item.id not in shown]
        if len(lines) > _CAUTIONS_SHOWN:
            lines[_CAUTIONS_SHOWN:] = [f"more with `cortex brief {found.path}`"]
        if lines:
            yield "\n- ".join([f"{title}:", *lines])


def answer(found: Answer) -> str:
    lines = []
    if found.unmentioned:
        lacking = one_line(" ".join(found.unmentioned))
        lines.append(f'The answer may not be recorded: no close match mentions "{lacking}".')
    if found.phrased:
        lines.append(f"{one_line(found.phrased, 2400)} (worded by a model)\n")
    lines += [f"[{number}] {_quoted(quote)}" for number, quote in enumerate(found.citations, 1)]
    if not found.citations:
        lines.append(NOTHING)
    return "\n".join([*lines, *found.notices])


def _quoted(quote: Quote) -> str:
    source = [quote.id, quote.kind]
    if quote.sha:
        source.append(quote.sha[:10])
    source.append(quote.period)
    if quote.author:
        source.append(f"by {one_line(quote.author, 40)}")
    if quote.origin == "model":
        source.append("model-written")
    return " ".join([quote.quote, f"({', '.join(source)})", *(f"[{mark}]" for mark in items.marks(quote))])


def timeline(found: Timeline) -> str:
    name = one_line(found.entity)
    if not found.memories:
        return f"Nothing is recorded about {name}. `cortex entities list` shows the known names."
    if found.aliases:
        name += f" (also {one_line(', '.join(found.aliases), 400)})"
    lines = [name]
    if found.more:
        lines.append("Older entries are left out.")
    return "\n".join([*lines, *map(_period, found.memories)])


def _period(memory: Memory) -> str:
    end = f"{memory.valid_to.astimezone():%Y-%m-%d}" if memory.valid_to else memory.retired or "now"
    source = f"{memory.id}, model-written" if memory.origin == "model" else memory.id
    return f"{memory.at.astimezone():%Y-%m-%d} to {end:<10}  {one_line(memory.title)} [{source}]"
