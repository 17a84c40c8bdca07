"""Everything that `cortex init` leaves in a repository, and whether it is still in place."""

import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from cortex_memory import integrations
from cortex_memory.client import repo_config
from cortex_memory.client.git.checkout import common_dir, find_root, repositories_below, work_trees
from cortex_memory.client.git.runner import GitRefused, stream
from cortex_memory.home.settings import Settings
from cortex_memory.integrations.client import Client
from cortex_memory.integrations.wiring import git_hooks, plan
from cortex_memory.integrations.wiring.edits import Edit, Ignored, WholeFile
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.plan import Change, Plan, Site
from cortex_memory.integrations.wiring.wire import Wire
from cortex_memory.protocol.errors import Invalid

State = Literal["wired", "older", "outdated", "absent"]


@dataclass(frozen=True)
class ProjectName(Edit):
    """The `project` line of `.cortex.yml`."""

    project: str

    def add(self, text: str) -> str:
        named = repo_config.load(self.path.parent).project if text else None
        return text if named == self.project else repo_config.with_project(text, self.project)

    def remove(self, text: str) -> str:
        return re.sub(r"(?im)^project[ \t]*:.*\n?", "", text)


@dataclass
class Record:
    """What `init` has done in this clone. The first release kept none."""

    clients: list[str] = field(default_factory=list)
    added_to: list[str] = field(default_factory=list)  # files in which it found nothing of Cortex's

    @classmethod
    def of(cls, site: Site) -> "Record":
        try:
            return cls(**json.loads((site.state / "wired.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def edit(self, site: Site) -> Edit:
        return WholeFile(site.state / "wired.json", json.dumps(asdict(self), indent=2) + "\n")


def site_of(path: Path) -> Site:
    if not path.is_dir():
        raise Invalid(f"{path} is not a folder. Give the path of a git repository.")
    if root := find_root(path):
        return Site(root, common_dir(root))
    below = ", ".join(map(str, repositories_below(path)[:5]))
    advice = f"Give the path of one, such as {below}." if below else "Run `git init` there first."
    raise Invalid(f"{path.absolute()} is not in a git repository. {advice}")


def is_found(site: Site, client: Client) -> bool:
    return any((site.root / trace).exists() for trace in client.traces) or bool(shutil.which(client.program))


def choose(site: Site, names: Iterable[str] = ()) -> list[Client]:
    """The clients named or, with no names, Claude Code and whichever others are found or wired already."""
    wanted = {name.strip().lower() for listed in names for name in listed.split(",")}
    if unknown := wanted - {*integrations.NAMES, "all", "none"}:
        known = ", ".join(integrations.NAMES)
        raise Invalid(f"There is no client {min(unknown)!r}. Choose from {known}, all or none.")
    clients = integrations.load_all()
    if wanted:
        return [client for client in clients if wanted & {client.name, "all"}]
    usual = ["claude", *Record.of(site).clients]
    return [client for client in clients if client.name in usual or is_found(site, client)]


def install(
    site: Site,
    project: str,
    settings: Settings,
    launch: Launch,
    clients: Sequence[Client],
    pre_commit: bool = False,
) -> Plan:
    hook = {"project": project, "server": settings.server, "home": str(settings.home)}
    own = [*_own_edits(site, project, hook), *git_hooks.edits(site, launch, pre_commit)]
    planned = plan.install(site, [*own, *_client_edits(site, launch, clients)])

    record = Record.of(site)
    record.clients = sorted({*record.clients, *(client.name for client in clients)})
    for change in planned.changes:
        if not plan.holds_ours(change.edit, change.before):
            record.added_to = sorted({*record.added_to, site.name(change.edit.path)})
    planned.changes += plan.install(site, [record.edit(site)]).changes
    return planned


def install_in_new_worktree(site: Site, launch: Launch) -> tuple[Plan, list[str]]:
    """The wiring that git has not brought along, and the files that are left without it.

    An untracked or changed file would stop `git worktree remove`. So only new files are written, and only
    those that nobody should commit, which git is then told to ignore.
    """
    wire = Wire(site, launch)
    edits = _client_edits(site, launch, map(integrations.load, Record.of(site).clients))
    private = {site.root / edit.lines.lstrip("/") for edit in edits if isinstance(edit, Ignored)}
    wanted, lacking = [], []
    for edit in edits:
        if isinstance(edit, Ignored) or edit.path.name == "SKILL.md" or _is_in_place(site, edit):
            continue
        if not edit.path.exists() and (edit.path in private or not launch.portable):
            wanted += [edit, wire.ignore(site.name(edit.path))]
        else:
            lacking.append(site.name(edit.path))
    return plan.install(site, wanted), sorted(set(lacking))


def uninstall(site: Site, committed_too: bool = False) -> tuple[list[Plan], list[str]]:
    """A plan for each work tree, and the files that stay because they came with the repository."""
    launch, clients = Launch("cortex"), integrations.load_all()
    record = Record.of(site)
    own = [*_own_edits(site, "", {}), record.edit(site), *git_hooks.edits(site, launch)]
    here = plan.uninstall(site, [*own, *git_hooks.leftovers(site), *_client_edits(site, launch, clients)])
    kept = [] if committed_too else _keep_committed(here, record.added_to)
    plans = [here]
    for tree in work_trees(site.root):
        if tree != site.root and tree.is_dir():
            other = Site(tree, site.git_dir)
            edits = [edit for edit in _client_edits(other, launch, clients) if not isinstance(edit, Ignored)]
            plans.append(plan.uninstall(other, edits))
            _keep_committed(plans[-1], [])
    return plans, kept


def _keep_committed(planned: Plan, added_to: Sequence[str]) -> list[str]:
    """What a teammate has committed is not this clone's to remove. It goes back to the committed text."""
    kept = []
    for change in list(planned.changes):
        edit, name = change.edit, planned.site.name(change.edit.path)
        committed = None if name in added_to else _committed(planned.site, edit)
        if committed is None:
            continue
        kept.append(name)
        planned.changes.remove(change)
        has_other_edits = plan.without_ours(edit, change.before) != plan.without_ours(edit, committed)
        if change.before != committed and not has_other_edits:
            planned.changes.append(Change(edit, change.before, committed))
    return kept


def _committed(site: Site, edit: Edit) -> str | None:
    """The file as HEAD has it, if Cortex's part is in that."""
    try:
        name = site.name(edit.path.resolve())
        text = b"".join(stream(site.root, "cat-file", "--filters", f"HEAD:{name}")).decode()
        return text if plan.holds_ours(edit, text) else None
    except (GitRefused, ValueError):
        return None


def state(site: Site, launch: Launch, client: Client) -> tuple[State, list[str]]:
    """How a client's files compare with what `cortex init` would write, and those that differ.

    "older" works, though `init` would add hooks or refresh a skill. "outdated" needs `init`.
    """
    server, *others = client.edits(Wire(site, launch))
    was_wired = client.name in Record.of(site).clients
    if not was_wired and not (is_found(site, client) and _is_in_place(site, server)):
        return "absent", []
    differing = []
    for edit in (server, *others):
        planned = plan.install(site, [edit])
        if planned.changes or planned.refusals:
            differing.append(edit)
    names = list(dict.fromkeys(site.name(edit.path) for edit in differing))
    hooks = [edit for edit in differing if not isinstance(edit, Ignored) and edit.path.name != "SKILL.md"]
    # The server entry may name a program that has moved.
    if server in differing or (was_wired and not all(_is_in_place(site, edit) for edit in hooks)):
        return "outdated", names
    return "older" if differing else "wired", names


def is_from_first_release(site: Site) -> bool:
    return (site.state / "hook.json").exists() and not (site.state / "wired.json").exists()


def _is_in_place(site: Site, edit: Edit) -> bool:
    return bool(plan.uninstall(site, [edit]).changes)


def _own_edits(site: Site, project: str, hook: dict[str, str]) -> list[Edit]:
    return [
        ProjectName(site.root / repo_config.FILE_NAME, project),
        # Hooks load only the standard library, so they read this in place of YAML and the settings.
        WholeFile(site.state / "hook.json", json.dumps(hook, indent=2) + "\n"),
    ]


def _client_edits(site: Site, launch: Launch, clients: Iterable[Client]) -> list[Edit]:
    return [edit for client in clients for edit in client.edits(Wire(site, launch))]
