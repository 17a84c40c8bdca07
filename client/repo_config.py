"""`.cortex.yml`: the project that a repository belongs to. It is committed, so it never holds a token."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from cortex_memory.client.git.checkout import common_dir, find_commit, remote_name, work_trees
from cortex_memory.client.git.runner import run
from cortex_memory.protocol.errors import Invalid

FILE_NAME = ".cortex.yml"
_MAX_BYTES = 64 * 1024
_OPTIONS = ("project", "docs")  # Cortex 0.1.0 refuses any other, and a teammate may still run it


@dataclass(frozen=True)
class RepoConfig:
    project: str | None = None
    docs: tuple[str, ...] = ()  # patterns of the files that `import docs` reads, in place of its defaults


def load(root: Path) -> RepoConfig:
    file = find(root, FILE_NAME)
    return parse(read(file), str(file)) if file else RepoConfig()


def find(root: Path, name: str) -> Path | None:
    """A linked worktree without the file uses that of another."""
    if (root / name).is_file():
        return root / name
    if (root / ".git").is_file():
        for tree in work_trees(root):
            if (tree / name).is_file():
                return tree / name
    return None


def read(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(_MAX_BYTES + 1)


def parse(saved: bytes, file: str) -> RepoConfig:
    options = read_options(saved, file, example="project: NAME")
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


def read_options(saved: bytes, file: str, example: str) -> dict[str, Any]:
    """The options of a YAML file, by their names in lower case."""
    advice = f"It must hold `option: value` lines, such as `{example}`."
    if len(saved) > _MAX_BYTES:
        raise Invalid(f"{file} is over {_MAX_BYTES // 1024} KB. {advice}")
    try:
        # The base loader keeps `project: 1.10` and `project: no` as they were typed.
        found = yaml.load(saved, yaml.BaseLoader) or {}
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else " in UTF-8"
        if "alias" in str(getattr(error, "context", "")):
            advice = "Put a pattern that starts with * in quotes."
        raise Invalid(f"{file} is not valid YAML{where}. {advice}") from None
    if not isinstance(found, dict):
        raise Invalid(f"{file} must hold `option: value` lines, such as `{example}`.")
    return {name.lower(): value for name, value in found.items()}


def with_project(text: str, project: str) -> str:
    """The text of a `.cortex.yml` that names `project`, with its other lines as they were."""
    line = yaml.safe_dump({"project": project}).strip()
    edited, count = re.subn(r"(?im)^(\ufeff?)project[ \t]*:[^\r\n]*", lambda old: old[1] + line, text)
    if count:
        return edited
    if text and not text.endswith("\n"):
        text += "\n"
    return f"{text}{line}\n"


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
