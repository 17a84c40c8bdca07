"""`.cortex.yml`: the project that a repository belongs to. It is committed, so it never holds a token."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from cortex_memory.client.git.checkout import common_dir, find_commit, remote_name, work_trees
from cortex_memory.client.git.runner import run
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.sharing import DEFAULT_REF

FILE_NAME = ".cortex.yml"
_MAX_BYTES = 64 * 1024
_OPTIONS = ("project", "docs", "share", "share_ref", "enforce")
_NO = ("false", "no", "off", "null", "~")


@dataclass(frozen=True)
class RepoConfig:
    project: str | None = None
    docs: tuple[str, ...] = ()  # patterns of the files that `import docs` reads, in place of its defaults
    share: str | None = None  # the team shares memories: `true`, or the name of the remote
    share_ref: str = DEFAULT_REF
    enforce: frozenset[tuple[str, str]] = frozenset()  # a shared rule's id, and a text that it forbids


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
            f"{file} has the option {unknown[0]!r}, but takes only {', '.join(_OPTIONS)}. "
            "A server or token belongs in CORTEX_SERVER and CORTEX_TOKEN, or in `cortex init`'s flags."
        )
    project, docs = options.get("project", ""), options.get("docs") or []
    docs = [docs] if isinstance(docs, str) else docs
    are_patterns = isinstance(docs, list) and all(isinstance(pattern, str) for pattern in docs)
    if not isinstance(project, str) or not are_patterns:
        raise Invalid(f"In {file}, `project` must be one name and `docs` a list of file patterns.")
    share, share_ref = options.get("share", ""), options.get("share_ref", "")
    if not isinstance(share, str) or not isinstance(share_ref, str):
        raise Invalid(f"In {file}, `share` must be true or one remote's name, and `share_ref` one name.")
    return RepoConfig(
        project=project.strip() or None,
        docs=tuple(pattern for pattern in docs if pattern.strip()),
        share=share if share and share.lower() not in _NO else None,
        share_ref=share_ref or DEFAULT_REF,
        enforce=_enforced(options.get("enforce") or {}, file),
    )


def _enforced(rules: object, file: str) -> frozenset[tuple[str, str]]:
    problem = Invalid(f'In {file}, each line under `enforce` must read like `m_1a2b3c: ["pickle.loads"]`.')
    if not isinstance(rules, dict):
        raise problem
    pairs = set()
    for id, texts in rules.items():
        for text in texts if isinstance(texts, list) else [texts]:
            if not isinstance(text, str) or not text:
                raise problem
            pairs.add((id, text))
    return frozenset(pairs)


def with_project(text: str, project: str) -> str:
    return with_option(text, "project", project)


def with_option(text: str, name: str, value: str | bool) -> str:
    """The text of a `.cortex.yml` that has this value, with its other lines as they were."""
    line = yaml.safe_dump({name: value}).strip()
    edited, count = re.subn(rf"(?im)^(\ufeff?){name}[ \t]*:[^\r\n]*", lambda old: old[1] + line, text)
    if count:
        return edited
    line_end = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += line_end
    return text + line + line_end


def set_options(root: Path, options: dict[str, str | bool]) -> None:
    file = root / FILE_NAME
    by_hand = f"Add this to it yourself: {yaml.safe_dump(options).strip()}"
    if file.is_symlink():
        raise Invalid(f"{file} is a link, so it was left alone. {by_hand}")
    try:
        text = file.read_bytes().decode() if file.exists() else ""
        for name, value in options.items():
            text = with_option(text, name, value)
        parse(text.encode(), str(file))
        file.write_bytes(text.encode())
    except (Invalid, OSError, UnicodeDecodeError):
        raise Invalid(f"{file} could not be edited, so it was left alone. {by_hand}") from None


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
