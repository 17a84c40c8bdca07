"""Which record a "Superseded by" names."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from cortex_memory.client.importers.documents import choosing


class Shelf:
    """A project's records, by the names that they call each other."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = set(paths)
        self._called: dict[str | int | None, list[str]] = defaultdict(list)
        for path in self.paths:
            self._called[choosing.own_name(path).lower()].append(path)
            self._called[choosing.number(path)].append(path)
        self._called.pop(None, None)

    def find(self, name: str, seen_from: str) -> str | None:
        """`name` is a link's target, a file's name or a number. None unless exactly one record fits."""
        target = unquote(name).partition("#")[0].rstrip("/")
        folder = posixpath.dirname(seen_from)
        for path in (posixpath.normpath(posixpath.join(folder, target)), target.lstrip("/")):
            if path in self.paths and path != seen_from:
                return path
        fitting = self._called.get(choosing.own_name(target).lower())
        # The number at the end of a web address may be that of a pull request or a discussion.
        if not fitting and ("://" not in target or choosing.may_be_record(target)):
            fitting = self._called.get(choosing.number(target))
        others = [path for path in fitting or () if path != seen_from]
        # Each folder of records counts from one.
        beside = [path for path in others if posixpath.dirname(path) == folder] or others
        return beside[0] if len(beside) == 1 else None
