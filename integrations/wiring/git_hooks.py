"""Git hooks that start a sync in the background. Cortex works without them: they only make it sooner."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from cortex_memory.client import repo_config
from cortex_memory.client.git.checkout import git_path
from cortex_memory.client.git.head import REPORTED
from cortex_memory.client.git.runner import ask
from cortex_memory.integrations.wiring.edits import Block, Edit, WholeFile
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.plan import Site
from cortex_memory.protocol.sharing import MARK_FILE

WORKTREE_HOOK = "post-index-change"
_WIRED = "cortex-wired"  # in a worktree's own git directory
_SHEBANG = "#!/bin/sh\n"
_SHELL = re.compile(r"#!.*\b(?:ba|da|z|k)?sh\b.*\n")

# A hook file may be committed, as husky's are, so it names nothing of this machine: that is in the script.
_CALL = 'sh "$(git rev-parse --git-common-dir)/cortex/git-hook" {} >/dev/null 2>&1 || :'
_LINES = {
    "post-commit": _CALL.format("post-commit"),
    "post-merge": _CALL.format("post-merge"),
    # The last three lines give the input back to the rest of the hook.
    "post-rewrite": f"""cortex_pairs=$(cat)
echo "$cortex_pairs" | {_CALL.format('post-rewrite "$1"')}
exec <<CORTEX
$cortex_pairs
CORTEX""",
    # A new worktree's first checkout runs this one. Unlike post-checkout, it is not among git-lfs's.
    WORKTREE_HOOK: (
        '[ "$1" = 1 ] && [ -f .git ] && '
        'sh "$(git rev-parse --git-common-dir)/cortex/git-hook" checkout </dev/null >&2 2>/dev/null || :'
    ),
}
PUSH_HOOK = "pre-push"  # only where memories are shared. Its input is left for the rest of the hook
_PUSH = _CALL.format(f"{PUSH_HOOK} </dev/null")
# git-lfs refuses to install or update a hook with any other line.
_OF_LFS = ("post-commit", "post-merge", PUSH_HOOK)
_CHECK = 'sh "$(git rev-parse --git-common-dir)/cortex/pre-commit" </dev/null || :'
_CHECK_SCRIPT = """# Written by `cortex init --pre-commit`. It shows findings, and stops no commit.
{command} check --staged --hook
"""
_SCRIPT = """# Written by `cortex init`, for the git hooks of this clone.
git_dir=$(git rev-parse --git-dir)
if [ "$1" = checkout ]; then
  [ -e "$git_dir/commondir" ] && [ ! -e "$git_dir/{wired}" ] || exit
  echo yes >"$git_dir/{wired}"
  exec {command} init --new-worktree
fi
[ "$1" = post-rewrite ] && sed "s/^/$2 /" >>"$git_dir/{reported}"
# An amend has run post-commit already, and a rebase runs post-rewrite when it is done.
[ "$2" = amend ] && exit
[ "$1" = post-commit ] && [ -d "$git_dir/rebase-merge" -o -d "$git_dir/rebase-apply" ] && exit
{command} sync --hook "$1" </dev/null &
"""


@dataclass(frozen=True)
class HookLines(Block):
    """Our lines at the top of a shell script, since the rest may end in `exit` or `exec`."""

    def add(self, text: str) -> str:
        rest = super().remove(text) or _SHEBANG
        split = shebang.end() if (shebang := _SHELL.match(rest)) else 0
        return rest[:split] + super().add("") + rest[split:]

    def remove(self, text: str) -> str:
        rest = super().remove(text)
        return "" if rest == _SHEBANG and rest != text else rest


@dataclass(frozen=True)
class NoHookLines(HookLines):
    """For a hook that must not hold our lines, though an earlier `init` may have put them there."""

    def add(self, text: str) -> str:
        return self.remove(text)


@dataclass(frozen=True)
class GitHook:
    name: str
    edit: HookLines
    obstacle: str  # why it cannot take our lines

    @property
    def has_lines(self) -> bool:
        return b"\n# cortex: begin\n" in b"\n" + _content(self.edit.path)


OWNED_BY_LFS = "belongs to git-lfs"
HAS_CR = "has CR line ends, with which a shell cannot run it"


def hooks(site: Site, pre_commit: bool = False) -> list[GitHook]:
    lines = dict(_LINES)
    # Once asked for, it is kept up to date, and uninstalled with the rest.
    if pre_commit or (site.state / "pre-commit").exists():
        lines["pre-commit"] = _CHECK
    folder = Path(os.path.normpath(git_path(site.root, "hooks")))
    # Husky generates `_`, and runs what is beside it. No hook runs in a new worktree, which lacks `_`.
    husky = folder.name == "_" and folder.parent.name == ".husky"
    if husky:
        folder = folder.parent
        del lines[WORKTREE_HOOK]
    if b"/cortex/git-hook" in _content(_file(folder, PUSH_HOOK)) or repo_config.find(site.root, MARK_FILE):
        lines[PUSH_HOOK] = _PUSH
    files = {name: _file(folder, name) for name in lines}
    return [
        GitHook(name, HookLines(file, lines[name], mode=0o777), _obstacle(site, name, file, husky))
        for name, file in files.items()
    ]


def edits(site: Site, launch: Launch, pre_commit: bool = False) -> list[Edit]:
    variables = [f"{name}={value}" for name, value in launch.variables.items()]
    command = shlex.join(["env", *variables, launch.program])
    script = _SCRIPT.format(reported=REPORTED, wired=_WIRED, command=command)
    found: list[Edit] = [WholeFile(site.state / "git-hook", script)]
    for hook in hooks(site, pre_commit):
        if hook.name == "pre-commit":
            found.append(WholeFile(site.state / "pre-commit", _CHECK_SCRIPT.format(command=command)))
        if not hook.obstacle:
            found.append(hook.edit)
        elif hook.has_lines and site.holds(hook.edit.path):
            found.append(NoHookLines(hook.edit.path, ""))
    return found


def cautions(site: Site) -> list[str]:
    """What `init` says about the hooks that it has left alone, or that git-lfs may want."""
    found = hooks(site)
    said = [
        f"{site.name(hook.edit.path)} was left alone: it {hook.obstacle}." for hook in found if hook.obstacle
    ]
    if said:
        said.append("Cortex works without git hooks: it catches up before the next search or briefing.")
    if shutil.which("git-lfs") and any(hook.name in _OF_LFS and not hook.obstacle for hook in found):
        said.append(
            "`git lfs install` will refuse post-commit and post-merge here, as they hold Cortex's lines. "
            "If you need git-lfs, run `git lfs update --force`: Cortex does without those two."
        )
    return said


def leftovers(site: Site) -> list[Edit]:
    """What the hooks have noted."""
    noted = [git_path(site.root, REPORTED), *site.git_dir.glob(f"worktrees/*/{_WIRED}")]
    return [WholeFile(file, "") for file in noted]


def _file(folder: Path, name: str) -> Path:
    """pre-commit moves the hook that it finds to NAME.legacy, and runs it from there."""
    is_managed = b"File generated by pre-commit" in _content(folder / name)[:200]
    return folder / f"{name}.legacy" if is_managed else folder / name


def _content(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as opened:
        return opened.read(1 << 20)


def _obstacle(site: Site, name: str, file: Path, husky: bool) -> str:
    if not site.holds(file):
        return "lies outside the repository"
    if file.is_symlink() or (file.is_file() and file.stat().st_nlink > 1):
        return "is a link to a script that others may share"
    text = _content(file).decode(errors="replace")
    rest = HookLines(file, "").remove(text)
    if name in _OF_LFS and not husky and _is_for_lfs(site, name, rest):
        return OWNED_BY_LFS
    if "\r" in text and (husky or _SHELL.match(text.replace("\r", "\n"))):
        return HAS_CR
    if husky or not file.exists():
        return ""
    if not os.access(file, os.X_OK):
        return "is not executable"
    return "" if _SHELL.match(text) else "is no shell script"


def _is_for_lfs(site: Site, name: str, script: str) -> bool:
    """Whether git-lfs wrote all of it or, if there is none, will want to."""
    if not script:
        return bool(ask(site.root, "grep", "-l", "filter=lfs", "--", ".gitattributes"))
    commands = [line for line in script.splitlines() if line.strip() and not line.startswith("#")]
    return f"git lfs {name}" in script and all(re.search("git.lfs", line) for line in commands)
