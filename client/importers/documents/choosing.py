"""What a file's path says of it, and which files the `docs` patterns choose."""

import posixpath
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

RST_MANUAL = "reStructuredText that is no decision record; name it under `docs` in .cortex.yml"
FOLDER_INSTRUCTIONS = ("agents.md", "claude.md", "gemini.md")  # each rules over the folder that it is in

_READ = (".md", ".markdown", ".mdx", ".mdc", ".rst", ".cursorrules")
_OTHER_MARKUP = (".adoc", ".asciidoc", ".org", ".textile")
_OTHER_TEXT = (".txt", ".html", ".pdf", ".docx", ".odt")
_INSTRUCTIONS = re.compile(
    r"(?i)(?:^|/)(?:(?:agents|claude|gemini|copilot-instructions)\.md|\.cursorrules)$"
    r"|(?:^|/)(?:\.(?:cursor|claude)/rules|\.github/instructions)/|\.mdc$"
)
_DECISIONS = r"\.?(?:[\w-]*[-_])?(?:adrs?|decisions?(?:[-_ ](?:records?|logs?))?)"
_AMONG_DECISIONS = re.compile(rf"(?i)(?:^|/){_DECISIONS}/|(?:^|[/_-])adr[-_ ]?\d")
_PROPOSALS = r"(?:rfcs|proposals|[a-z][ei]ps)"
_AMONG_PROPOSALS = re.compile(rf"(?i)(?:^|/)(?:{_PROPOSALS}/|(?:rfc|[a-z][ei]p)[-_]?\d)")
_SAMPLES = re.compile(
    rf"(?i)(?:^|/)(?:(?:[\w-]*[-_])?tests?|examples?|samples?)/(?:.*/)?(?:{_DECISIONS}|{_PROPOSALS})/"
)
_OTHERS_FOLDER = re.compile(
    r"(?i)(?:^|/)(?:node_modules|vendor|third[-_]party|testdata|[\w-]*fixtures|skills|\w*_template)/"
)
_BOILERPLATE = re.compile(
    r"(?i)(?:change(?:log|s)|licen[sc]e|code_of_conduct|thanks|release[-_]notes).*|\w*_template\.md"
)
_OWN_SKILL = re.compile(r"skills/cortex-(?:log|recall)/SKILL\.md$")  # `init` writes these
_NUMBER = re.compile(r"(?i)(?:\d{4}-\d\d-\d\d_)?(?:[a-z]+[-_ ]?){0,2}?(\d+)(?![\d]|-\d\d-\d\d)")
_INDEXES = ("readme", "index", "_index", "toc")


def is_document(path: str, patterns: Sequence["Pattern"] = ()) -> bool:
    """Whether it is read, or someone might expect it to be. Nobody does of requirements.txt."""
    if _OWN_SKILL.search(path):
        return False
    if path.lower().endswith(_READ + _OTHER_MARKUP):
        return True
    return path.lower().endswith(_OTHER_TEXT) and (may_be_record(path) or is_named(path, patterns))


def is_instructions(path: str) -> bool:
    return bool(_INSTRUCTIONS.search(path))


def is_among_decisions(path: str) -> bool:
    return bool(_AMONG_DECISIONS.search(path))


def is_among_proposals(path: str) -> bool:
    """RFCs, PEPs and their like."""
    return bool(_AMONG_PROPOSALS.search(path))


def may_be_record(path: str) -> bool:
    return is_among_decisions(path) or is_among_proposals(path)


def is_rule_by_name(path: str) -> bool:
    return may_be_record(path) or is_instructions(path)


def own_name(path: str) -> str:
    """A file's name without its ending. `0003-mail/README.md` goes by its folder."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem.lower() in _INDEXES else file.stem


def is_index(path: str) -> bool:
    """The page that introduces a folder of records."""
    return PurePosixPath(path).stem.lower() in _INDEXES and bool(
        re.fullmatch(_DECISIONS, own_name(path), re.I)
    )


def number(path: str) -> int | None:
    """9, of `0009-outbox.md`, `ADR009.md` or `pep-0009.rst`."""
    found = _NUMBER.match(own_name(path))
    return int(found[1]) if found else None


class Pattern:
    """One entry of `docs`. It is read as in .gitignore, but always from the top of the repository."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.excludes = typed.startswith("!")
        self._glob = posixpath.normpath(typed.removeprefix("!").strip().replace("\\", "/").lstrip("/"))
        try:
            self._spec = GitIgnoreSpec.from_lines(["*" if self._glob == "." else f"/{self._glob}"])
        except (ValueError, re.error):  # it matches nothing, and is reported as such
            self._spec = GitIgnoreSpec.from_lines([])

    def matches(self, path: str) -> bool:
        # Unlike git's, this `*` also reaches into subfolders: `docs/*.md` takes `docs/adr/1.md`.
        return self._spec.match_file(path) or fnmatchcase(path, self._glob)


def is_named(path: str, patterns: Sequence[Pattern]) -> bool:
    """The last pattern that matches decides."""
    last = next((pattern for pattern in reversed(patterns) if pattern.matches(path)), None)
    return last is not None and not last.excludes


def why_left_out(path: str, patterns: Sequence[Pattern]) -> str | None:
    """None for a document that is to be read. Patterns that only exclude leave the defaults in place."""
    if not is_named(path, patterns):
        if any(not pattern.excludes or pattern.matches(path) for pattern in patterns):
            return "not among the `docs` patterns in .cortex.yml"
        if reason := _why_left_out_by_default(path):
            return reason
    if not path.lower().endswith(_READ):
        return "a format that is not read; Markdown and reStructuredText are"
    return None


def _why_left_out_by_default(path: str) -> str | None:
    if _OTHERS_FOLDER.search(path) or _SAMPLES.search(path):
        return "in a folder of vendored files, test data, skills or templates"
    if is_rule_by_name(path):
        return None
    if _BOILERPLATE.fullmatch(posixpath.basename(path)):
        return "a change log, licence or the like"
    if path.lower().endswith(".rst"):
        return RST_MANUAL
    return None
