"""Files that other programs execute unasked. To edit one is to run a command later, so it needs approval."""

import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

from cortex_memory.client.git.checkout import git_path
from cortex_memory.client.git.runner import run

# Names of files and of whole folders, in lower case, at any depth.
_AGENT_CLIENTS = """
    .mcp.json mcp.json .claude .claude.json .claude-plugin .codex .gemini .cursor .opencode opencode.json*
    .agents .copilot .windsurf .continue .roo .kiro .amazonq .clinerules .aider.conf.y*ml .cortex.y*ml
"""
_GIT_HOOKS = """
    .husky .huskyrc* husky.config.* .githooks .git-hooks .git_hooks .hooks .cargo-husky .overcommit.yml
    .pre-commit-config.y*ml prek.toml lefthook.* lefthook-local.* .lefthook* .lintstagedrc*
    lint-staged.config.* .simple-git-hooks* simple-git-hooks.* hk.pkl captainhook.json grumphp.y*ml
    .gitconfig .gitmodules
"""
_EDITORS_AND_SHELLS = """
    .vscode *.code-workspace .idea .run .zed .fleet .helix *.sublime-project .devcontainer .devcontainer.json
    .dir-locals.el .exrc .vimrc .nvimrc .nvim.lua .lazy.lua .envrc mise.toml mise.*.toml .mise* .profile
    .bashrc .bash_profile .zshrc .zshenv
"""
_CI = """
    .github .gitlab .gitlab-ci.y*ml .gitea .forgejo .circleci .buildkite .woodpecker* .drone.y*ml .travis.yml
    jenkinsfile jenkinsfile.* azure-pipelines*.y*ml .azure-pipelines bitbucket-pipelines.yml *appveyor.yml
    .cirrus.yml cloudbuild.y*ml buildspec.y*ml .teamcity .semaphore .ci
"""
_NAMES = re.compile(
    "|".join(map(translate, (_AGENT_CLIENTS + _GIT_HOOKS + _EDITORS_AND_SHELLS + _CI).split()))
)
_HOOKS_IN_PACKAGE_JSON = re.compile(
    rb'"(?:husky|simple-git-hooks|lint-staged|pre-commit|gitHooks)"\s*:\s*[{\[]'
)


def is_executed(root: Path, file: Path, content: bytes = b"") -> bool:
    """`file` is a real path in the work tree, and `content` what it is about to hold."""
    name = file.relative_to(root).as_posix()
    if has_executed_name(name):
        return True
    # A file with hard links has other names, and they cannot be listed.
    if file.is_file() and file.stat().st_nlink > 1:
        return True
    if plain_name(file.name) == "package.json":
        now = file.read_bytes() if file.is_file() else b""
        if _HOOKS_IN_PACKAGE_JSON.search(now + content):
            return True
    return any(_is_within(file, place) for place in _executed_places(root))


def has_executed_name(path: str) -> bool:
    return any(_NAMES.match(plain_name(part)) for part in re.split(r"[/\\]", path))


def plain_name(name: str) -> str:
    """A name as the laxest file system reads it: on macOS or Windows, `.MCP.json.` opens `.mcp.json`."""
    if not name.isascii():
        letters = unicodedata.normalize("NFKC", name)
        name = "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")
    return name.casefold().partition(":")[0].rstrip(". ")


def _is_within(file: Path, place: Path) -> bool:
    return Path(str(file).casefold()).is_relative_to(str(place).casefold())


def _executed_places(root: Path) -> Iterator[Path]:
    """Where such names really lead. With `.claude` a link to `tools`, `tools/settings.json` is executed."""
    in_view = run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    ignored = run(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    waiting = [root / name for name in (in_view + ignored).split("\0") if has_executed_name(name)]
    waiting.append(git_path(root, "hooks"))  # which follows core.hooksPath
    seen = set()
    while waiting:
        place = Path(os.path.realpath(waiting.pop()))
        if place in seen or place in root.parents:
            continue
        seen.add(place)
        yield place
        for folder, folders, files in os.walk(place):
            entries = (Path(folder, name) for name in folders + files)
            waiting += [entry for entry in entries if entry.is_symlink()]
