"""The append-only containers that the index is made of."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Column:
    """A numpy array that can be appended to."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer: NDArray[Any] = np.zeros(64, dtype)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> NDArray[Any]:
        return self._buffer[: self._size]

    def append(self, value: float) -> None:
        if self._size == len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.zeros_like(self._buffer)])
        self._buffer[self._size] = value
        self._size += 1


class Postings:
    """For each key, its occurrences in order. One is a row and a place in that row, packed in 32 bits."""

    PLACE_BITS = 8

    def __init__(self) -> None:
        self.lists: dict[str, array[int]] = {}
        self.lengths = Column(np.float32)

    def append(self, keys: Sequence[str]) -> None:
        start = len(self.lengths) << self.PLACE_BITS
        self.lengths.append(len(keys))
        for occurrence, key in zip(cycle(range(start, start + (1 << self.PLACE_BITS))), keys):
            if (found := self.lists.get(key)) is None:
                found = self.lists[key] = array("I")
            found.append(occurrence)

    def count(self, key: str) -> int:
        return len(self.lists.get(key, ()))

    def occurrences(self, *keys: str) -> Rows:
        return np.frombuffer(b"".join(self.lists.get(key, b"") for key in keys), np.uintc).astype(np.intp)

    def rows(self, *keys: str) -> Rows:
        return self.occurrences(*keys) >> self.PLACE_BITS

    def mask(self, keys: Iterable[str]) -> Mask:
        """Which rows hold any of the keys."""
        found = np.zeros(len(self.lengths), bool)
        found[self.rows(*keys)] = True
        return found


class Vectors:
    """Unit vectors by row, zero where there is none yet. Held in blocks, so that growing copies nothing."""

    BLOCK = 4096
    EXACT_UP_TO = 25_000
    SHORTLIST = 2_000

    def __init__(self) -> None:
        self._blocks: dict[int, Floats] = {}
        self._signs: dict[int, NDArray[np.uint64]] = {}
        self._sum: Floats = np.zeros(1, np.float32)
        self.count = 0

    @property
    def centre(self) -> Floats:
        """What all of a project's texts have in common. With only a few of them, close to nothing."""
        return self._sum / (self.count + 20)

    def put(self, row: int, vector: Floats) -> None:
        number, offset = divmod(row, self.BLOCK)
        vector, signs = vector.astype(np.float32), _signs(vector)
        if number not in self._blocks:
            self._blocks[number] = np.zeros((self.BLOCK, len(vector)), np.float32)
            self._signs[number] = np.zeros((len(signs), self.BLOCK), np.uint64)
        self._blocks[number][offset], self._signs[number][:, offset] = vector, signs
        self._sum = self._sum + vector
        self.count += 1

    def scan(self, vector: Floats, wanted: Mask) -> Floats:
        """The dot product with each wanted row. Among very many, with only those whose signs agree best."""
        found = np.zeros(len(wanted), np.float32)
        if len(wanted) > self.EXACT_UP_TO:
            rows = self._shortlist(vector, wanted)
            found[rows] = np.vecdot(self.take(rows), vector)
            return found
        for number, block in self._blocks.items():
            part = found[number * self.BLOCK : (number + 1) * self.BLOCK]
            # Unlike `@`, vecdot starts no BLAS threads, which spin on a busy machine.
            np.vecdot(block[: len(part)], vector, out=part)
        return found * wanted

    def _shortlist(self, vector: Floats, wanted: Mask) -> Rows:
        rows = np.flatnonzero(wanted)
        if len(rows) <= self.SHORTLIST:
            return rows
        signs, differing = _signs(vector)[:, None], np.zeros(len(wanted) + self.BLOCK, np.int32)
        for number, block in self._signs.items():
            part = differing[number * self.BLOCK : (number + 1) * self.BLOCK]
            np.bitwise_count(block ^ signs).sum(axis=0, out=part)
        return rows[np.argpartition(differing[rows], self.SHORTLIST)[: self.SHORTLIST]]

    def take(self, rows: Rows) -> Floats:
        found = np.zeros((len(rows), len(self._sum)), np.float32)
        numbers, offsets = np.divmod(rows, self.BLOCK)
        for number, block in self._blocks.items():
            inside = numbers == number
            found[inside] = block[offsets[inside]]
        return found


def _signs(vector: Floats) -> NDArray[np.uint64]:
    bits = np.packbits(vector > 0).tobytes()
    return np.frombuffer(bits + bytes(-len(bits) % 8), np.uint64)
