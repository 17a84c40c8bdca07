"""Running the daemon, and switching the hooks."""

import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from cortex_memory.cli.shared import Json, Project, warn
from cortex_memory.client import launcher
from cortex_memory.client.sharing import exchange, remote
from cortex_memory.client.workspace import Workspace
from cortex_memory.daemon.postgres import cluster
from cortex_memory.home.capture import Capture, switch
from cortex_memory.home.settings import Settings, load_settings
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.errors import Forbidden, Invalid
from cortex_memory.protocol.health import VERSION
from cortex_memory.protocol.memories import SetAside
from cortex_memory.protocol.render import sharing, upkeep
from cortex_memory.protocol.render.text import counted, memory_count, printable
from cortex_memory.protocol.sharing import Standing

_EMBEDDED = (
    "CORTEX_DSN is not set, so Cortex uses its embedded store. A Postgres, Redis or Ollama of your own, "
    "such as Docker Compose's, is ignored until you name it: see `cortex init --help`."
)


def serve(
    listen: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Default: CORTEX_LISTEN.")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log to the file alone.")] = False,
) -> None:
    """Run the daemon in the foreground."""
    from cortex_memory.daemon.server import serve  # too slow to load for `cortex --help`

    settings = load_settings(listen=listen)
    if not settings.dsn and not quiet:
        warn([_EMBEDDED])
    serve(settings, echo=not quiet)


def start() -> None:
    """Start the daemon in the background. It returns once the daemon answers."""
    settings = load_settings()
    launcher.start_daemon(settings)
    if daemon := launcher.running(settings.home):
        print(f"Cortex is running at {daemon.url} (pid {daemon.pid}) on {daemon.store}.")
    else:
        print(f"A Cortex that was not started from {settings.home} already answers at {settings.server}.")
    warn(filter(None, [launcher.ignored_settings(settings)]))


def stop() -> None:
    """Stop the daemon, and the embedded Postgres."""
    home = load_settings().home
    stopped = launcher.stop_daemon(home)
    cluster.stop(home)  # it outlives a daemon that was killed
    print("Cortex stopped." if stopped else "Cortex was not running.")


def status(project: Project = None, as_json: Json = False) -> None:
    """Say whether the daemon runs, and how this project stands. Exits with 1 if it does not run."""
    settings = load_settings(project=project)
    health = launcher.health(settings.server)
    local = launcher.running(settings.home)
    report: dict[str, Any] = {"running": bool(health), "server": settings.server}
    if health:
        report |= {"version": health.version, "protocol": health.protocol} | _project_report(settings)
    if health and (ignored := launcher.ignored_settings(settings)):
        report["notices"] = [*report.get("notices", []), ignored]
    if health and local and local.instance == health.instance:
        report |= {"pid": local.pid, "store": local.store}
    print(json.dumps(report, indent=2) if as_json else printable("\n".join(_status_lines(report))))
    raise typer.Exit(0 if health else 1)


def _project_report(settings: Settings) -> dict[str, Any]:
    try:
        workspace = Workspace.open(settings=settings, start=False)
    except Invalid as error:
        return {"notices": [str(error)]}
    with workspace:
        status = workspace.client.status().model_dump(mode="json")
        if shared_with := remote.find(workspace):
            with suppress(Forbidden):  # a token that may only read takes no part in sharing
                status["sharing"] = exchange.standing(workspace, shared_with).model_dump()
    spooled = Spool(settings.home, settings.server, workspace.project).waiting()
    return {"project": workspace.project, "spooled": len(spooled)} | status


def _status_lines(report: dict[str, Any]) -> list[str]:
    if not report["running"]:
        return [f"Cortex is not running at {report['server']}. Run `cortex start`."]
    local = f" (pid {report['pid']}) on {report['store']}" if "pid" in report else ""
    lines = [f"Cortex {report['version']} is running at {report['server']}{local}."]
    if report["version"] != VERSION:
        lines.append(f"This command is version {VERSION}. Run `cortex doctor`.")
    if "project" in report:
        jobs = counted(report["pending"], "indexing job")
        lines.append(f"{report['project']}: {memory_count(report['memories'])}, {jobs} pending.")
        if report["unindexed"]:
            lines.append(f"The search index is being upgraded: {memory_count(report['unindexed'])} to go.")
        if report["unembedded"]:
            waiting = counted(report["unembedded"], "passage waits", "passages wait")
            lines.append(f"{waiting} for vectors from {report['embedder']}.")
        lines += [f"The {kind} job is failing: {error}" for kind, error in report["failing"].items()]
        lines += [upkeep.set_aside(SetAside(**aside)) for aside in report["set_aside"]]
    if "sharing" in report:
        lines += sharing.standing(Standing(**report["sharing"]))
    if report.get("spooled"):
        lines.append(f"{counted(report['spooled'], 'write waits', 'writes wait')} in the spool.")
    return [*lines, *report.get("notices", [])]


def reindex() -> None:
    """Rebuild this project's search index from its memories."""
    with Workspace.open() as workspace:
        count = workspace.client.reindex().memories
    print(f"Reindexed {memory_count(count)}. Vectors fill in behind; `cortex status` shows how far.")


def pause() -> None:
    """Turn the hooks off until `cortex resume`.

    This holds in every project. CORTEX_PAUSE=1 does the same for one process.
    """
    switch(Capture(load_settings().home).pause, on=True)
    print("Paused: hooks record and recall nothing until `cortex resume`. Tools and commands still work.")


def resume() -> None:
    """Turn the hooks on again. Conversations that went on meanwhile stay off the record."""
    capture = Capture(load_settings().home)
    switch(capture.pause, on=False)
    if capture.paused:
        print("Hooks stay off wherever CORTEX_PAUSE is set, as it is here.")
    else:
        print("Hooks are on.")


def hook() -> None:
    """Answer an agent client's hook. It reads the event's JSON from standard input, and always exits 0."""
    from cortex_memory.integrations.hook.run import run

    run()  # `main` gets here first, without loading typer. This entry lists the command in --help.
