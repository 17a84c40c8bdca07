"""Fits sections into a budget. Pure: items step down from full text to a line to an id."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cortex_memory.protocol import render
from cortex_memory.protocol.limits import clip, size, tokens
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.recall import ContextOut

LINE, SHORT, FULL = range(3)
_SHORT_BYTES = 480
_ID_SHARE = 0.08  # of the budget, kept for the ids of what is left out


@dataclass(frozen=True)
class Item:
    line: str
    details: str = ""
    id: str | None = None  # None for a plain remark, such as a warning

    def text(self, form: int) -> str:
        if form == LINE or not self.details:
            return f"- {self.line}\n"
        details = self.details if form == FULL else clip(self.details, _SHORT_BYTES, " […]")
        # Indented, so that stored text cannot pass for a heading or another item.
        return f"- {self.line}\n" + "".join(f"  {row}\n" for row in details.splitlines() if row.strip())


@dataclass(frozen=True)
class Section:
    title: str
    items: Sequence[Item]
    more: int = 0  # further items that exist but were not fetched


def item(memory: Memory) -> Item:
    return Item(render.line(memory), render.details(memory), memory.id)


def pack(sections: Sequence[Section], budget: int, exclude: Collection[str] = ()) -> ContextOut:
    """Sections and their items come most important first. An item stands once, where it comes first."""
    entries = _distinct(sections, exclude)
    unfetched, room = sum(section.more for section in sections), 4 * budget
    forms = _choose(entries, room)
    if unfetched or len(forms) < len(entries):
        reserve = size(_footer(len(entries) + unfetched, [])) + int(room * _ID_SHARE)
        forms = _choose(entries, room - reserve)

    text, heading = "", None
    for (title, entry), form in zip(entries, forms, strict=False):
        text += ("" if title == heading else _heading(title)) + entry.text(form)
        heading = title
    text = text.lstrip("\n")
    left_out = len(entries) - len(forms) + unfetched
    if left_out:
        ids = [entry.id for _, entry in entries[len(forms) :] if entry.id]
        footers = (_footer(left_out, ids[:count]) for count in range(min(len(ids), 30), -1, -1))
        text += next((footer for footer in footers if size(text + footer) <= room), "")
    shown = [entry.id for _, entry in entries[: len(forms)] if entry.id]
    return ContextOut(text=text.strip(), tokens=tokens(text.strip()), shown=shown, left_out=left_out)


def _distinct(sections: Sequence[Section], exclude: Collection[str]) -> list[tuple[str, Item]]:
    seen, entries = set(exclude), []
    for section in sections:
        for entry in section.items:
            if (entry.id or entry.line) not in seen:
                seen.add(entry.id or entry.line)
                entries.append((section.title, entry))
    return entries


def _choose(entries: Sequence[tuple[str, Item]], room: int) -> list[int]:
    """The forms of as many leading entries as fit.

    Half the room goes to lines before any text is added, so one long memory cannot crowd out the rest.
    """
    forms: list[int] = []
    used = 0

    def add_lines(limit: int) -> None:
        nonlocal used
        for index in range(len(forms), len(entries)):
            title, entry = entries[index]
            is_first = index == 0 or entries[index - 1][0] != title
            cost = size(entry.text(LINE)) + is_first * size(_heading(title))
            if used + cost > limit:
                return
            forms.append(LINE)
            used += cost

    def lengthen(form: int) -> None:
        nonlocal used
        for index, current in enumerate(forms):
            entry = entries[index][1]
            cost = size(entry.text(form)) - size(entry.text(current))
            if used + cost <= room:
                forms[index] = form
                used += cost

    for limit in (room // 2, room):
        add_lines(limit)
        lengthen(SHORT)
    lengthen(FULL)
    return forms


def _heading(title: str) -> str:
    return f"\n## {title}\n"


def _footer(count: int, ids: Sequence[str]) -> str:
    named = f": {' '.join(ids)}{' …' * (count > len(ids))}" if ids else ""
    return f"\n{count} left out{named}. Use recall(id), search, or a larger budget."
