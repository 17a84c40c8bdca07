"""The committed file which says that a team shares its memories, and which rules bind its pull requests.

It is apart from `.cortex.yml`, since Cortex 0.1.0 refuses that file if it has any other option.
"""

from dataclasses import dataclass
from pathlib import Path

import yaml

from cortex_memory.client import repo_config
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.sharing import DEFAULT_REF, MARK_FILE

_OPTIONS = ("remote", "ref", "enforce")
_HEADING = "# With this file, `cortex init` receives the team's memories. Only `cortex share` publishes.\n"


@dataclass(frozen=True)
class Mark:
    remote: str = ""
    ref: str = DEFAULT_REF
    enforce: frozenset[tuple[str, str]] = frozenset()  # a shared rule's id, and a text that it forbids


def load(root: Path) -> Mark | None:
    file = repo_config.find(root, MARK_FILE)
    return parse(repo_config.read(file), str(file)) if file else None


def parse(saved: bytes, file: str) -> Mark:
    options = repo_config.read_options(saved, file, example="remote: origin")
    if unknown := sorted(options.keys() - _OPTIONS):
        raise Invalid(f"{file} has the option {unknown[0]!r}, but takes only {', '.join(_OPTIONS)}.")
    remote, ref = options.get("remote", ""), options.get("ref", "")
    if not isinstance(remote, str) or not isinstance(ref, str):
        raise Invalid(f"In {file}, `remote` and `ref` must each be one name.")
    return Mark(remote.strip(), ref.strip() or DEFAULT_REF, _enforced(options.get("enforce") or {}, file))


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


def create(root: Path, remote: str | None, ref: str) -> None:
    options = {"remote": remote, "ref": ref} if remote else {"ref": ref}
    try:
        with (root / MARK_FILE).open("x", encoding="utf-8") as file:
            file.write(_HEADING + yaml.safe_dump(options, sort_keys=False))
    except OSError as error:
        raise Invalid(
            f"Cannot write {root / MARK_FILE}: {error.strerror}. Mend that, and run `cortex share` again."
        ) from None
