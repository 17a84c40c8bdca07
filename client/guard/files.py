"""What sort of file a path names, as far as the guard and labels care."""

import re
from functools import lru_cache
from typing import Literal

Sort = Literal["code", "config", "test", "prose", "ignored"]

_IGNORED = re.compile(
    r"(?:[.-]lock(?:\.json|\.yaml|b)?|(?:^|/)go\.sum|\.min\.(?:js|css)|\.(?:js|css)\.map|\.snap|\.svg"
    r"|[._]pb2?\.\w+|[._]generated\.\w+)$"
    r"|(?:\.orig|\.rej|\.bak|~)$"  # copies that patch, sed and editors leave. No code has moved there
    r"|(?:^|/)(?:node_modules|vendor|third_party|dist)/"
    r"|(?:^|/)(?:change(?:s|log)|history|news|release[-_]?notes)(?:\.(?:md|rst|txt|adoc|\d+))?$"
    r"|(?:^|/)(?:\.changeset|changelog\.d)/"
)
_TEXT = re.compile(r"(?i:\.(?:md|mdx|markdown|rst|txt|adoc|pod|po|\d))$|(?:^|/)[A-Z_-]+$")  # the last: README
_MANUAL = re.compile(r"(?:^|/)(?:docs?|examples?)/")
_PACKAGES = re.compile(r"(?<=src/main/).*/")  # as in src/main/java/com/example/, which holds no examples
_TEST = re.compile(
    r"(?:^|/)(?:t|tests?|__tests__|spec|testdata|fixtures|e2e|benches)/"
    r"|(?:^|/)test_[^/]*$|(?:^|[/._])(?:tests?|spec)\.(?!ya?ml|in|txt|toml)\w+$"
)
_CONFIG = re.compile(
    r"\.(?:ya?ml|toml|json|cfg|ini|conf|xml|cmake|mk|am|ac|m4|in|inc|mod|gradle|properties)$"
    r"|(?:^|/)(?:\.[^/]*|(?:makefile|dockerfile)[^/]*|cmakelists\.txt|requirements[^/]*)$"
)


@lru_cache(4096)
def sort_of(path: str) -> Sort:
    """`ignored` is what nobody writes by hand, backup copies and change logs."""
    name = _PACKAGES.sub("", path.lower())
    if _IGNORED.search(name):
        return "ignored"
    if _TEST.search(name):
        return "test"
    if _CONFIG.search(name):
        return "config"
    if _TEXT.search(path) or _MANUAL.search(name):
        return "prose"
    return "code"


def is_code(path: str) -> bool:
    """Whether rules hold for this file. They do for tests and examples, and not for texts about code."""
    if path == ".cortex-sharing.yml":  # it quotes what the rules forbid
        return False
    return sort_of(path) != "ignored" and (is_guarded(path) or not _TEXT.search(path))


def is_guarded(path: str) -> bool:
    """Whether history is held against edits of this file."""
    return sort_of(path) in ("code", "config")
