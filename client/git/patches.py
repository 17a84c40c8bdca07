"""The lines that commits change, without context, and an id for them that survives a rebase."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path

from cortex_memory.client.git.runner import raw_records, stream

Span = tuple[str, str | None]  # a commit, and the one to compare it with; None is its first parent

_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_MAX_BYTES = 16 << 20


@dataclass
class Patch:
    text: str = field(repr=False)

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        parts = (part.partition("\n@@") for part in self.text.split("\ndiff --git ")[1:])
        return [(header, "@@" + hunks if hunks else "") for header, _, hunks in parts]

    @cached_property
    def id(self) -> str | None:
        """The same for the same edit, wherever in the files it falls. None for an empty patch."""
        digest = hashlib.sha1(usedforsecurity=False)
        for header, hunks in self._files:
            edit = sorted(_edited(hunks, "+-")) if hunks else [header]
            digest.update("\n".join([header.partition("\n")[0], *edit, ""]).encode())
        return digest.hexdigest() if self._files else None

    @cached_property
    def added(self) -> dict[str, list[range]]:
        """For each file, the runs of lines that were written, counted from 0."""
        return {
            unquote(name[1]).removeprefix("b/"): [
                range(int(start) - 1, int(start) - 1 + int(count or 1))
                for start, count in _HUNK.findall(hunks)
                if count != "0"
            ]
            for header, hunks in self._files
            if (name := re.search(r'(?m)^\+\+\+ ("?b/.*?)\t?$', header))
        }

    @cached_property
    def substance(self) -> set[str]:
        """The added lines that say something or, when there are none, the removed ones."""
        hunks = "\n".join(hunks for _, hunks in self._files)
        added, removed = ({line for line in _edited(hunks, sign) if re.search(r"\w", line)} for sign in "+-")
        return added or removed

    def resembles(self, other: "Patch") -> bool:
        """Whether most of the smaller patch is in the larger."""
        shared = len(self.substance & other.substance)
        if not self.added.keys() & other.added.keys():
            return shared > 0 and self.substance == other.substance
        return 3 * shared > 2 * min(len(self.substance), len(other.substance))


def read_patches(root: Path, spans: Iterable[Span]) -> dict[Span, Patch]:
    return dict(stream_patches(root, spans))


def stream_patches(root: Path, spans: Iterable[Span]) -> Iterator[tuple[Span, Patch]]:
    """The patches of commits that exist, from one git. Of each, the first 16 MB stand for the whole."""
    # Once given a base, git takes it for the commit's parent from then on, so those go last.
    if not (spans := sorted(dict.fromkeys(spans), key=lambda span: span[1] is not None)):
        return
    # Git echoes a line that is no commit, which marks where each patch ends. No line of a patch starts so.
    lines = [line for span in spans for line in (" ".join(filter(None, span)), "#")]
    options = ["-p", "-U0", "-M", "--root", "--full-index", "--diff-merges=first-parent", "--stdin"]
    with closing(stream(root, "diff-tree", *options, lines=lines, timeout=60)) as output:
        texts = raw_records(chain([b"\n"], output), b"\n#", _MAX_BYTES)
        for span in spans:
            yield span, Patch(next(texts, b"")[:_MAX_BYTES].decode(errors="replace"))


def _edited(hunks: str, signs: str) -> list[str]:
    return ["".join(line.split()) for line in hunks.split("\n") if line and line[0] in signs]


def unquote(name: str) -> str:
    """A path as a diff's header gives it."""
    if name.startswith('"'):
        name = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
    return name
