"""Cuts a memory's text into passages short enough for an embedder to read whole."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

PASSAGE_CHARS = 800
EXCHANGE_CHARS = 300
"""In a dialogue, a passage this long ends at the next change of speaker."""

_TURN = re.compile(r"^(?=(?:user|assistant): )", re.MULTILINE)
_SPEAKER = re.compile(r"\w+: ")


@dataclass(frozen=True)
class Passage:
    text: str
    aside: bool = False
    """An assistant's turn. These are long and restate much, so they count for less than what was asked."""


def split(title: str, text: str, dialogue: bool = False) -> list[Passage]:
    """Passages never overlap, so a memory's term counts are the sums of its passages'."""
    turns = [turn for turn in _TURN.split(text) if turn.strip()] or [""]
    turns[0] = f"{title}\n{turns[0]}"
    by_speaker = dialogue and len(turns) == 1
    return [
        Passage(piece, aside=turn.startswith("assistant: "))
        for turn in turns
        for piece in _pieces(turn, by_speaker)
    ]


def _pieces(text: str, by_speaker: bool) -> Iterator[str]:
    piece = ""
    for line in _lines(text):
        is_full = len(piece) + len(line) >= PASSAGE_CHARS
        if piece and (is_full or (by_speaker and len(piece) >= EXCHANGE_CHARS and _SPEAKER.match(line))):
            yield piece
            piece = ""
        piece = f"{piece} {line}" if piece else line
    if piece:
        yield piece


def _lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        line = " ".join(line.split())
        if len(line) > PASSAGE_CHARS:
            yield from textwrap.wrap(line, PASSAGE_CHARS, break_on_hyphens=False)
        elif line:
            yield line
