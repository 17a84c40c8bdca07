"""Everything that `cortex init` leaves in a repository, and whether it is still in place."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cortex_memory.client import repo_config
from cortex_memory.client.git.checkout import common_dir, find_root, repositories_below
from cortex_memory.home.settings import Settings
from cortex_memory.integrations.wiring import git_hooks, plan
from cortex_memory.integrations.wiring.clients import CLIENTS, Client
from cortex_memory.integrations.wiring.edits import Edit, WholeFile
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.plan import Plan, Site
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


def site_of(path: Path) -> Site:
    if not path.is_dir():
        raise Invalid(f"{path} is not a folder. Give the path of a git repository.")
    if root := find_root(path):
        return Site(root, common_dir(root))
    below = ", ".join(map(str, repositories_below(path)[:5]))
    advice = f"Give the path of one, such as {below}." if below else "Run `git init` there first."
    raise Invalid(f"{path.absolute()} is not in a git repository. {advice}")


def install(
    site: Site,
    project: str,
    settings: Settings,
    launch: Launch,
    clients: Iterable[Client],
    pre_commit: bool = False,
) -> Plan:
    hook = {"project": project, "server": settings.server, "home": str(settings.home)}
    own = [*_own_edits(site, project, hook), *git_hooks.edits(site, launch, pre_commit)]
    return plan.install(site, [*own, *_client_edits(site, launch, clients)])


def uninstall(site: Site) -> Plan:
    launch = Launch("cortex")
    own = [*_own_edits(site, "", {}), *git_hooks.edits(site, launch), *git_hooks.leftovers(site)]
    return plan.uninstall(site, [*own, *_client_edits(site, launch, CLIENTS)])


def state(site: Site, launch: Launch, client: Client) -> State:
    """How a client's files compare with what `cortex init` would write.

    "older" works, though `init` would refresh a skill or add a hook event. "outdated" needs `init`.
    """
    edits = client.edits(site, launch)
    if not plan.uninstall(site, edits[:1]).changes:
        return "absent"
    planned = plan.install(site, edits)
    if planned.refusals:
        return "outdated"
    for change in planned.changes:
        if change.edit is edits[0]:  # the server entry, which may name a program that has moved
            return "outdated"
        is_skill = isinstance(change.edit, WholeFile)
        if not is_skill and not plan.uninstall(site, [change.edit]).changes:  # nothing of ours is in it
            return "outdated"
    return "older" if planned.changes else "wired"


def _own_edits(site: Site, project: str, hook: dict[str, str]) -> list[Edit]:
    return [
        ProjectName(site.root / repo_config.FILE_NAME, project),
        # Hooks load only the standard library, so they read this in place of YAML and the settings.
        WholeFile(site.state / "hook.json", json.dumps(hook, indent=2) + "\n"),
    ]


def _client_edits(site: Site, launch: Launch, clients: Iterable[Client]) -> list[Edit]:
    return [edit for client in clients for edit in client.edits(site, launch)]
