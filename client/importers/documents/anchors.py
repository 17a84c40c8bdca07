"""Which of the repository's files and folders a document is about."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from cortex_memory.client.importers.documents import choosing, markup
from cortex_memory.client.importers.documents.notes import Note

_MOST = 50
_TREE_LINE = re.compile(r"[├└│]|[|`+\\]-- ?[\w.]")
# Every project has these, so a text that names one is seldom about the files in it.
_USUAL_FOLDERS = {"src", "lib", "app", "docs", "doc", "test", "tests", "build", "dist"}


class Tree:
    """The repository's paths, to tell which words of a text are one."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self.folders: set[str] = set()
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for file in self.files:
            folder, name = posixpath.split(file)
            self.by_name[name].append(file)
            while folder and folder not in self.folders:
                self.folders.add(folder)
                folder = posixpath.dirname(folder)

    def anchors(self, path: str, note: Note, globs: Sequence[str]) -> list[str]:
        """What a note names, then what its file rules over, then that file."""
        folder = posixpath.dirname(path)
        texts = [note.title, note.body, *note.fields.get("alternatives", ())]
        texts += [note.fields.get(name, "") for name in ("context", "choice", "consequences")]
        named = [found for text in texts for found in self._named_in(text, folder)]
        ruled = [found for glob in globs for found in self._ruled_by(glob)]
        if folder and PurePosixPath(path).name.lower() in choosing.FOLDER_INSTRUCTIONS:
            ruled.append(folder)
        return list(dict.fromkeys([*list(dict.fromkeys(named))[:_MOST], *ruled, path]))

    def _named_in(self, text: str, folder: str) -> list[str]:
        """Code blocks and drawn trees are samples, whose paths are the reader's and not ours."""
        if not self._paths_in(text, folder):  # most texts name none, and need no parsing
            return []
        prose = [line for line in markup.without_code(text).split("\n") if not _TREE_LINE.search(line)]
        return self._paths_in(" ".join(prose), folder)

    def _paths_in(self, text: str, folder: str) -> list[str]:
        named = []
        for word in dict.fromkeys(re.findall(r"[\w./@+-]+", text)):
            word = word.rstrip(".")
            if "/" in word or "." in word:
                path = self._path(word, folder)
                if path and path not in _USUAL_FOLDERS:
                    named.append(path)
        return named

    def _path(self, word: str, folder: str) -> str | None:
        if not word.strip("./"):
            return None
        for path in (posixpath.normpath(word.lstrip("/")), posixpath.normpath(posixpath.join(folder, word))):
            if path in self.files or path in self.folders:
                return path
        namesakes = self.by_name.get(word, [])
        return namesakes[0] if len(namesakes) == 1 else None

    def _ruled_by(self, glob: str) -> list[str]:
        """`src/**/*.py` rules over `src`. `*.sql` rules over those files, unless they are everywhere."""
        glob = glob.removeprefix("./").lstrip("/")
        if glob in self.files or glob in self.folders:
            return [glob]
        folder = posixpath.dirname(re.split(r"[*?{]", glob)[0])
        if folder:
            return [folder] if folder in self.folders else []
        start, _, rest = glob.partition("{")
        choices, _, end = rest.partition("}")
        try:
            spec = GitIgnoreSpec.from_lines(start + choice + end for choice in choices.split(","))
        except (ValueError, re.error):
            return []
        files = sorted(filter(spec.match_file, self.files))
        return files if len(files) <= _MOST else []
