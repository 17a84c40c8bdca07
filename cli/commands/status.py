import json
from typing import Any

import typer

from cortex_memory.cli.output import Json
from cortex_memory.client import launcher
from cortex_memory.client.spool import Spool
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.presence import VERSION
from cortex_memory.protocol.render import printable
from cortex_memory.protocol.settings import Settings, load_settings

GROUP = "Run the daemon"


def command(project: str | None = None, as_json: Json = False) -> None:
    """Say whether the daemon runs, and how this project stands. Exits with 1 if it does not run."""
    settings = load_settings(project=project)
    health, local = launcher.health(settings.server), launcher.running(settings.home)
    report: dict[str, Any] = {"running": bool(health), "server": settings.server}
    if health:
        report |= {"version": health.version, "protocol": health.protocol} | _project(settings)
    if health and local and local.instance == health.instance:
        report |= {"pid": local.pid, "store": local.store}
    print(json.dumps(report, indent=2) if as_json else printable("\n".join(_lines(report))))
    raise typer.Exit(0 if health else 1)


def _project(settings: Settings) -> dict[str, Any]:
    try:
        workspace = Workspace.open(settings=settings, start=False)
    except Invalid as error:
        return {"notices": [str(error)]}
    with workspace:
        status = workspace.client.status().model_dump(mode="json")
    spooled = Spool(settings.home, settings.server, workspace.project).waiting()
    return {"project": workspace.project, "spooled": len(spooled)} | status


def _lines(report: dict[str, Any]) -> list[str]:
    if not report["running"]:
        return [f"Cortex is not running at {report['server']}. Run `cortex start`."]
    local = f" (pid {report['pid']}) on {report['store']}" if "pid" in report else ""
    lines = [f"Cortex {report['version']} is running at {report['server']}{local}."]
    if report["version"] != VERSION:
        lines.append(f"This command is version {VERSION}. Run `cortex doctor`.")
    if "project" in report:
        lines.append("{project}: {memories:,} memories, {pending} indexing jobs pending.".format(**report))
        if report["unembedded"]:
            lines.append("{unembedded:,} passages wait for their vectors from {embedder}.".format(**report))
        lines += [f"The {kind} job is failing: {error}" for kind, error in report["failing"].items()]
    if report.get("spooled"):
        lines.append(f"{report['spooled']} writes wait in the spool.")
    return [*lines, *report.get("notices", [])]
