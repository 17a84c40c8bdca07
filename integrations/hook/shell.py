"""What a shell command reads, and whether it may write. What it did write, only git can say."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cortex_memory.integrations.hook.core import Lines
from cortex_memory.integrations.transcripts.lines import inside

_COMMITS = re.compile(r"\bgit(?:\s+-[Cc]\s+\S+|\s+--\S+)*\s+commit\b")
_HEREDOC = re.compile(r"""(?s)(<<-?\s*["']?(\w+)["']?[^\n]*\n).*?(?:\n|(?<=\n))\s*\2(?=\n|\Z)""")
_SHOW_FILES = {"cat", "nl", "bat", "less", "more", "head", "tail", "sed"}
_ONLY_READ = {"cd", "ls", "pwd", "echo", "grep", "rg", "wc", "diff", "which", "tree", "stat", "file", "cut"}
_GIT_READS = {"status", "log", "diff", "show", "blame", "grep", "ls-files", "rev-parse"}
_MOST_CHARS = 20_000
_END = 10**9  # as a line number


def commits(command: str) -> bool:
    return bool(_COMMITS.search(command)) and "--dry-run" not in command


def amends(command: str) -> bool:
    return bool(re.search(r"--(?:amend|fixup)\b", command))


def folder(command: str, cwd: str) -> str:
    """Where it does its work, or makes its commit, after any `cd` or `git -C`."""
    with suppress(ValueError):
        for stages in _pipelines(command):
            program, *words = stages[0]
            if program in ("cd", "pushd") and words:
                cwd = _entered(cwd, words[-1])
            elif commits(" ".join(stages[0])):
                options = words[: words.index("commit")] if "commit" in words else []
                return _entered(cwd, options[options.index("-C") + 1]) if "-C" in options[:-1] else cwd
    return cwd


def _entered(cwd: str, name: str) -> str:
    """A client may give the folder from after the `cd`, and then there is no such folder below it."""
    target = Path(cwd, os.path.expanduser(name))  # noqa: PTH111 - this one leaves an unknown ~user
    return str(target) if os.path.isdir(target) else cwd  # noqa: PTH112


def understand(command: str, root: Path, cwd: str) -> tuple[dict[str, list[Lines]], bool]:
    """The work tree's files that it shows, with their lines (none for all), and whether it may write."""
    files: dict[str, list[Lines]] = {}
    may_write = bool(re.search(r"\$\(|`", command))
    folders = [cwd]  # a client gives the folder from before a `cd`, or from after it
    try:
        pipelines = list(_pipelines(command))
    except ValueError:
        return {}, True
    for stages in pipelines:
        may_write = may_write or not all(map(_only_reads, stages))
        program, *words = stages[0]
        if program == "cd" and words:
            folders.insert(0, os.path.join(folders[0], words[0]))  # noqa: PTH118
        elif program in _SHOW_FILES and all(
            stage[0] in _SHOW_FILES and _only_reads(stage) for stage in stages
        ):
            for path in filter(None, (_file(root, folders, word) for word in words)):
                files.setdefault(path, []).extend(_lines(stages, root / path))
    return {path: [] if (1, _END) in lines else lines for path, lines in files.items()}, may_write


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    """Each as its stages, and each stage as its words."""
    text = _HEREDOC.sub(r"\1", command[:_MOST_CHARS]).replace("\\\n", " ")
    text = re.sub(r"\d?>&\d|[\d&]?>\s*/dev/null", " ", text)  # these write no file
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    stages: list[list[str]] = [[]]
    for word in [*lexer, ";"]:
        if word == "|":
            stages.append([])
        elif word and not word.strip("();|&\n"):
            if all(stages):
                yield stages
            stages = [[]]
        else:
            stages[-1].append(word)


def _only_reads(stage: list[str]) -> bool:
    program, *words = stage
    if any(word in (">", ">>", "&>", ">|", ">&") for word in words):
        return False
    if program == "git":
        return bool(words) and words[0] in _GIT_READS
    if program == "sed":
        return not any(re.match(r"-\w*i|--in-place", word) for word in words)
    return program in _SHOW_FILES or program in _ONLY_READ


def _file(root: Path, folders: list[str], word: str) -> str | None:
    paths = (inside(root, folder, word) for folder in folders if not word.startswith("-"))
    return next((path for path in paths if path and os.path.isfile(root / path)), None)  # noqa: PTH113


def _lines(stages: list[list[str]], file: Path) -> list[Lines]:
    """Each stage cuts what the one before it gave."""
    shown = [(1, _END)]
    for program, *words in stages:
        if len(shown) > 1:
            break
        [(first, last)] = shown
        text = " ".join(words)
        count = re.search(r"(?:^| )(?:-n ?|--lines[= ]|-)(\+?)(\d{1,9})\b", text)
        number = int(count[2]) if count else 10
        if program == "head":
            shown = [(first, min(last, first + number - 1))]
        elif program == "tail" and count and count[1]:
            shown = [(first + number - 1, last)]
        elif program == "tail":
            with file.open("rb") as opened:
                last = min(last, opened.read(1 << 20).count(b"\n"))
            shown = [(max(first, last - number + 1), last)]
        elif program == "sed" and (printed := re.findall(r"\b(\d{1,9})(?:,(\+?)(\d{1,9}|\$))? ?p\b", text)):
            shown = [_printed(first - 1, *parts) for parts in printed]
    return shown


def _printed(skipped: int, start: str, relative: str, end: str) -> Lines:
    """Of sed's `10p`, `10,20p`, `10,+5p` or `10,$p`."""
    first = skipped + int(start)
    if end == "$":
        return first, _END
    if relative:
        return first, first + int(end)
    return first, skipped + int(end or start)
