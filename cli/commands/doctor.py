"""`cortex doctor`."""

from collections.abc import Iterator
from pathlib import Path

import typer

from cortex_memory import integrations
from cortex_memory.cli.shared import Json, show
from cortex_memory.client import launcher, repo_config
from cortex_memory.client.api import Api
from cortex_memory.client.git import version
from cortex_memory.client.git.checkout import find_root
from cortex_memory.home.capture import Capture
from cortex_memory.home.settings import Settings, load_settings
from cortex_memory.home.tokens import is_loopback
from cortex_memory.integrations.client import Client
from cortex_memory.integrations.wiring import git_hooks, repository
from cortex_memory.integrations.wiring.launch import Launch, launch_for
from cortex_memory.integrations.wiring.plan import Site
from cortex_memory.protocol.errors import CortexError, Forbidden
from cortex_memory.protocol.health import VERSION, Check, Checks, failed, passed
from cortex_memory.protocol.render.text import counted


def doctor(as_json: Json = False) -> None:
    """Check the daemon and the wiring, and name each fix. It changes nothing, and exits with 1 on a fault."""
    settings = load_settings()
    checks = [*_daemon(settings), _spool(settings.home), *_wiring(settings)]
    show(Checks(checks=checks), as_json, "\n".join(map(_line, checks)))
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)


def _line(check: Check) -> str:
    if not check.fix:
        return f"{'ok':<5}{check.name:<12} {check.found}"
    return f"{'note' if check.ok else 'FAIL':<5}{check.name:<12} {check.found}\n{'':<18}Fix: {check.fix}"


def _noted(name: str, found: str, fix: str) -> Check:
    """Nothing is broken, but something is missing."""
    return Check(name=name, ok=True, found=found, fix=fix)


def _daemon(settings: Settings) -> Iterator[Check]:
    server = settings.server
    health = launcher.health(server)
    if not health:
        yield failed("daemon", f"Cortex does not answer at {server}", _how_to_reach(settings))
        return
    found = f"Cortex {health.version} at {server}"
    if health.version == VERSION:
        yield passed("daemon", found)
    else:
        fix = "Upgrade this command."
        if health.is_older:
            fix = "Upgrade the daemon, and run `cortex start` there."
        yield failed("daemon", f"{found}, but this command is {VERSION}", fix)
    if ignored := launcher.ignored_settings(settings):
        found, _, fix = ignored.partition(". ")
        yield _noted("settings", found, fix)
    try:
        with Api("doctor", settings=settings) as cortex:  # a project with no spool to deliver
            yield from cortex.checks().checks
    except Forbidden:
        yield passed("access", "this token may not see the daemon's own checks")
    except CortexError as error:
        yield failed("access", "the daemon refused the call", str(error))


def _how_to_reach(settings: Settings) -> str:
    if not is_loopback(settings.server):
        return "Check CORTEX_SERVER, and that this name is in the daemon's CORTEX_ALLOWED_HOSTS."
    if not (local := launcher.running(settings.home)):
        return f"Run `cortex start`, which names the cause if it fails. Logs are in {settings.home / 'logs'}."
    if launcher.health(local.url):
        return f"It runs at {local.url}. Set CORTEX_SERVER to that."
    return "It is starting or stuck. If this lasts, run `cortex stop`, then `cortex start`."


def _spool(home: Path) -> Check:
    waiting = sorted(home.glob("spool/*/*/[0-9]*.json"))
    refused = sorted(home.glob("spool/*/*/[0-9]*.refused"))
    if refused:
        found = f"{counted(len(refused), 'write was', 'writes were')} refused, such as {refused[0]}"
        return failed(
            "spool", found, "Each file ends with the reason. Record it again, then delete the file."
        )
    if waiting:
        projects = ", ".join(sorted({path.parent.name for path in waiting}))
        fix = "With the daemon up, run `cortex status --project NAME`: any call delivers them."
        return failed("spool", f"{counted(len(waiting), 'write waits', 'writes wait')}, for {projects}", fix)
    return passed("spool", "empty")


def _wiring(settings: Settings) -> Iterator[Check]:
    try:
        yield passed("git", version.require())
    except CortexError as error:
        found, _, fix = str(error).partition(". ")
        yield failed("git", found, fix)
        return
    try:
        if not (root := find_root(Path.cwd())):
            yield passed("project", "not in a repository, so no wiring was checked")
            return
        project = settings.project or repo_config.load(root).project
    except CortexError as error:
        yield failed("project", "this repository cannot be read", str(error))
        return
    if project:
        yield passed("project", project)
    else:
        yield failed("project", "none is named", "Run `cortex init`.")
    site, launch = repository.site_of(root), launch_for(settings)
    if (site.state / "git-hook").exists():
        yield _git_hooks(site)
    for client in integrations.load_all():
        yield from _client(settings, site, launch, client)


def _git_hooks(site: Site) -> Check:
    missing = [
        hook for hook in git_hooks.hooks(site) if not hook.has_lines or hook.obstacle == git_hooks.HAS_CR
    ]
    if not missing:
        return passed("git hooks", "wired")
    names = [hook.name for hook in missing]
    if repository.is_from_first_release(site) and names == [git_hooks.WORKTREE_HOOK]:
        found = f"the wiring is older, and works. `cortex init` would add {names[0]}, for new worktrees"
        return _noted("git hooks", found, "Run `cortex init`, if you want that.")
    places = [f"{hook.name}, which {hook.obstacle}" if hook.obstacle else hook.name for hook in missing]
    found = f"Cortex's lines are missing from {'; '.join(places)}"
    if any(hook.obstacle == git_hooks.HAS_CR for hook in missing):
        return failed("git hooks", found, "Save it with LF line ends, and run `cortex init`.")
    if not all(hook.obstacle for hook in missing):
        return failed(
            "git hooks", found, "Run `cortex init`, also after a tool such as lefthook rewrites them."
        )
    return passed("git hooks", f"{found}. Cortex catches up before each search instead")


def _client(settings: Settings, site: Site, launch: Launch, client: Client) -> Iterator[Check]:
    state, files = repository.state(site, launch, client)
    fix = f"Run `cortex init --client {client.name}`."
    if state == "wired":
        yield _hooks_at_work(settings, site, client)
    elif state == "older":
        found = (
            f"the wiring is older, and works. `cortex init` would add hooks or skills in {', '.join(files)}"
        )
        yield _noted(client.title, found, fix)
    elif state == "outdated":
        yield failed(client.title, f"not as `cortex init` writes it: {', '.join(files)}", fix)
    elif repository.is_found(site, client):
        if repository.is_from_first_release(site):  # which could not wire every client
            yield _noted(client.title, "found, but not wired", fix)
        else:
            yield failed(client.title, "found, but not wired", fix)


def _hooks_at_work(settings: Settings, site: Site, client: Client) -> Check:
    fix = f"Start {client.title} in {site.root}" + (f", and {client.approval}" if client.approval else ".")
    try:
        obstacle = client.obstacle(site.root, Path.cwd())
    except (OSError, ValueError, TypeError, AttributeError) as error:
        return _noted(client.title, f"wired, but its own settings cannot be read: {error}", "Mend them.")
    if obstacle:
        return _noted(client.title, f"wired, but its hooks do not run: {obstacle}", fix)
    if not Capture(settings.home).fired(client.name, site.git_dir).exists():
        return _noted(client.title, "wired, but its hooks have never fired here", fix)
    return passed(client.title, "wired, and its hooks have fired")
