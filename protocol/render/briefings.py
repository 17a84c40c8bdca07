"""Fits items into a budget. They step down from full text to a line to an id.

The daemon packs what it found. A client that adds its checkout's labels packs those same items again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from cortex_memory.protocol.items import Entry, Item, Remark
from cortex_memory.protocol.limits import clip, size, tokens
from cortex_memory.protocol.render import items
from cortex_memory.protocol.render.text import printable
from cortex_memory.protocol.search import ContextOut

LINE, SHORT, FULL = range(3)
_SHORT_BYTES = 480
_ID_SHARE = 0.08  # of the budget, kept for the ids of what is left out
_MOST_IDS = 30


@dataclass(frozen=True)
class Packed:
    briefing: ContextOut
    whole: list[Entry]  # those of its items that are given with nothing cut


def pack(
    entries: Sequence[Entry],
    budget: int,
    *,
    more: int = 0,
    more_ids: Sequence[str] = (),
    now: datetime | None = None,
) -> Packed:
    """`entries` come most important first. `more` counts those that exist but are not among them."""
    room = 4 * budget
    drawn = _drawn(entries, now or datetime.now(UTC))
    forms = _choose(drawn, room)
    if more or len(forms) < len(entries):
        reserve = size(_footer(len(entries) + more, [])) + int(room * _ID_SHARE)
        forms = _choose(drawn, room - reserve)

    shown, dropped = entries[: len(forms)], entries[len(forms) :]
    text = "".join(drawn[n][form] for n, form in enumerate(forms)).lstrip("\n")
    left_out = len(dropped) + more
    ids = [*(entry.id for entry in dropped if entry.id), *more_ids][:_MOST_IDS]
    if left_out:
        text += _longest_footer(left_out, ids, room - size(text))
    text = printable(text).strip()
    briefing = ContextOut(
        text=text,
        items=[_bounded(entry, room) for entry in shown],
        tokens=tokens(text),
        shown=[entry.id for entry in shown if entry.id],
        left_out=left_out,
        left_out_ids=ids,
    )
    whole = [entries[n] for n, form in enumerate(forms) if drawn[n][form] == drawn[n][FULL]]
    return Packed(briefing, whole)


def repacked(briefing: ContextOut, budget: int) -> ContextOut:
    """A briefing whose items have gained marks, within the same budget."""
    packed = pack(briefing.items, budget, more=briefing.left_out, more_ids=briefing.left_out_ids)
    return packed.briefing.model_copy(update={"notices": briefing.notices})


def with_notices(briefing: ContextOut, budget: int) -> str:
    """A briefing's text, with its notices if the budget has room for them."""
    nothing = "Budget too small." if briefing.left_out else "Nothing recorded."
    text = "\n".join([briefing.text or nothing, *briefing.notices])
    return text if tokens(text) <= budget else briefing.text


def remark_line(remark: Remark, now: datetime) -> str:
    if not remark.at:
        return remark.title
    minutes = max(0, int((now - remark.at).total_seconds()) // 60)
    return f"{minutes} min ago, {remark.title}"


def _drawn(entries: Sequence[Entry], now: datetime) -> list[list[str]]:
    """Each entry's text in each form. The first entry of a section carries its heading."""
    drawn, section = [], None
    for entry in entries:
        heading = f"\n## {entry.section}\n" if entry.section and entry.section != section else ""
        section = entry.section
        if isinstance(entry, Remark):
            line, details = remark_line(entry, now), ""
        else:
            line, details = items.line(entry), items.details(entry)
        forms = ("", clip(details, _SHORT_BYTES, " […]"), details)
        drawn.append([f"{heading}- {line}\n{_indented(below)}" for below in forms])
    return drawn


def _indented(text: str) -> str:
    """So that stored text cannot pass for a heading or another item."""
    return "".join(f"  {row}\n" for row in text.splitlines() if row.strip())


def _choose(drawn: Sequence[Sequence[str]], room: int) -> list[int]:
    """The forms of as many leading entries as fit.

    Half the room goes to lines before any text is added, so one long memory cannot crowd out the rest.
    """
    costs = [[size(text) for text in texts] for texts in drawn]
    forms: list[int] = []
    used = 0

    def add_lines(limit: int) -> None:
        nonlocal used
        for cost in costs[len(forms) :]:
            if used + cost[LINE] > limit:
                return
            forms.append(LINE)
            used += cost[LINE]

    def lengthen(form: int) -> None:
        nonlocal used
        for n, current in enumerate(forms):
            extra = costs[n][form] - costs[n][current]
            if used + extra <= room:
                forms[n] = form
                used += extra

    for limit in (room // 2, room):
        add_lines(limit)
        lengthen(SHORT)
    lengthen(FULL)
    return forms


def _bounded(entry: Entry, room: int) -> Entry:
    """A body that is too long for the whole budget is sent no further than it could be shown."""
    longest = max(room, _SHORT_BYTES) + 100
    if isinstance(entry, Item) and size(entry.body) > longest:
        return entry.model_copy(update={"body": clip(entry.body, longest, " […]")})
    return entry


def _longest_footer(count: int, ids: Sequence[str], room: int) -> str:
    for named in range(len(ids), -1, -1):
        footer = _footer(count, ids[:named])
        if size(footer) <= room:
            return footer
    return ""


def _footer(count: int, ids: Sequence[str]) -> str:
    named = f": {' '.join(ids)}" if ids else ""
    if ids and count > len(ids):
        named += " …"
    return f"\n{count} left out{named}. Use recall(id), search, or a larger budget."
