"""`cortex doctor`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import typer

from cortex_memory.cli.shared import Json, show
from cortex_memory.client import launcher, repo_config
from cortex_memory.client.api import Api
from cortex_memory.client.git.checkout import find_root
from cortex_memory.home.settings import Settings, load_settings
from cortex_memory.home.tokens import is_loopback
from cortex_memory.integrations.wiring import repository
from cortex_memory.integrations.wiring.clients import CLIENTS
from cortex_memory.integrations.wiring.launch import launch_for
from cortex_memory.protocol.errors import CortexError, Forbidden
from cortex_memory.protocol.health import VERSION, Check, Checks, failed, passed


def doctor(as_json: Json = False) -> None:
    """Check the daemon and the wiring, and name each fix. It changes nothing, and exits with 1 on a fault."""
    settings = load_settings()
    checks = [*_daemon(settings), _spool(settings.home), *_wiring(settings)]
    show(Checks(checks=checks), as_json, "\n".join(map(_line, checks)))
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)


def _line(check: Check) -> str:
    line = f"{'ok' if check.ok else 'FAIL':<5}{check.name:<12} {check.found}"
    return f"{line}\n{'':<18}Fix: {check.fix}" if check.fix else line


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
        found = f"{len(refused)} writes were refused, such as {refused[0]}"
        return failed(
            "spool", found, "Each file ends with the reason. Record it again, then delete the file."
        )
    if waiting:
        projects = ", ".join(sorted({path.parent.name for path in waiting}))
        fix = "With the daemon up, run `cortex status --project NAME`: any call delivers them."
        return failed("spool", f"{len(waiting)} writes wait, for {projects}", fix)
    return passed("spool", "empty")


def _wiring(settings: Settings) -> Iterator[Check]:
    if not shutil.which("git"):
        yield failed("git", "not on PATH", "Install git.")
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
    for client in CLIENTS:
        state = repository.state(site, launch, client)
        fix = f"Run `cortex init --client {client.name}`."
        if state == "wired":
            yield passed(client.title, "wired")
        elif state == "older":
            yield passed(client.title, "wired; `cortex init` would bring its skills or hooks up to date")
        elif state == "outdated":
            yield failed(client.title, "its files differ from what `cortex init` writes", fix)
        elif client.found(site):
            yield failed(client.title, "found, but not wired", fix)
