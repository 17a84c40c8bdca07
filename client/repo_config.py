"""`.cortex.yml`: the project that a repository belongs to. It is committed, so it never holds a token."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from cortex_memory.client.git.checkout import common_dir, find_commit, remote_name, work_trees
from cortex_memory.client.git.runner import run
from cortex_memory.protocol.errors import Invalid

FILE_NAME = ".cortex.yml"
_MAX_BYTES = 64 * 1024
_OPTIONS = ("project", "docs")


@dataclass(frozen=True)
class RepoConfig:
    project: str | None = None
    docs: tuple[str, ...] = ()  # patterns of the files that `import docs` reads, in place of its defaults


def load(root: Path) -> RepoConfig:
    """The options of a work tree. A linked worktree without the file uses that of another."""
    file = root / FILE_NAME
    if not file.is_file() and (root / ".git").is_file():
        file = next((tree / FILE_NAME for tree in work_trees(root) if (tree / FILE_NAME).is_file()), file)
    if not file.is_file():
        return RepoConfig()
    with file.open("rb") as opened:
        return parse(opened.read(_MAX_BYTES + 1), str(file))


def parse(saved: bytes, file: str) -> RepoConfig:
    if len(saved) > _MAX_BYTES:
        raise Invalid(f"{file} is over {_MAX_BYTES // 1024} KB. It needs one line: `project: NAME`.")
    try:
        # The base loader keeps `project: 1.10` and `project: no` as they were typed.
        found = yaml.load(saved, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else " in UTF-8"
        if "alias" in str(getattr(error, "context", "")):
            raise Invalid(
                f"{file} is not valid YAML{where}. Put a pattern that starts with * in quotes."
            ) from None
        raise Invalid(f"{file} is not valid YAML{where}. It needs one line: `project: NAME`.") from None
    if not isinstance(found, dict):
        raise Invalid(f"{file} must hold `option: value` lines, such as `project: NAME`.")
    options = {name.lower(): value for name, value in found.items()}
    if unknown := sorted(options.keys() - _OPTIONS):
        raise Invalid(
            f"{file} has the option {unknown[0]!r}, but takes only {' and '.join(_OPTIONS)}. "
            "A server or token belongs in CORTEX_SERVER and CORTEX_TOKEN, or in `cortex init`'s flags."
        )
    project, docs = options.get("project", ""), options.get("docs") or []
    docs = [docs] if isinstance(docs, str) else docs
    are_patterns = isinstance(docs, list) and all(isinstance(pattern, str) for pattern in docs)
    if not isinstance(project, str) or not are_patterns:
        raise Invalid(f"In {file}, `project` must be one name and `docs` a list of file patterns.")
    return RepoConfig(project.strip() or None, tuple(pattern for pattern in docs if pattern.strip()))


def with_project(text: str, project: str) -> str:
    """The text of a `.cortex.yml` that names `project`, with its other lines as they were."""
    line = yaml.safe_dump({"project": project}).strip()
    edited, count = re.subn(r"(?im)^(\ufeff?)project[ \t]*:[^\r\n]*", lambda old: old[1] + line, text)
    return edited if count else "".join([text, "\n" if text[-1:] not in ("", "\n") else "", line, "\n"])


def choose_project(root: Path) -> str:
    """A name for a repository that has none: its own, and a suffix that keeps namesakes apart.

    The suffix comes from the first commit, so every clone and worktree arrives at the same one.
    """
    shared = common_dir(root)
    folder = shared.parent if shared.name.startswith(".") else shared
    name = (remote_name(root) or folder.name).rpartition("/")[2].removesuffix(".git")
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "project"
    if find_commit(root):
        origin = run(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--", timeout=60)
    else:
        origin = hashlib.sha256(bytes(shared)).hexdigest()
    return f"{slug}-{origin[:6]}"
