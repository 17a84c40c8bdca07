"""Wiring a repository, and taking that out again."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cortex_memory import integrations
from cortex_memory.cli.commands import sharing
from cortex_memory.cli.commands.transfer import import_history, import_rules
from cortex_memory.cli.shared import warn
from cortex_memory.client import launcher, repo_config
from cortex_memory.client.api import Api
from cortex_memory.client.git import version
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.capture import Capture, switch
from cortex_memory.home.settings import Settings, config_path, load_settings, save_config
from cortex_memory.home.tokens import is_loopback, save_token
from cortex_memory.integrations.client import Client
from cortex_memory.integrations.wiring import git_hooks, repository
from cortex_memory.integrations.wiring.edits import Hooks
from cortex_memory.integrations.wiring.launch import Launch, launch_for
from cortex_memory.integrations.wiring.plan import Plan, Refusal, Site
from cortex_memory.integrations.wiring.wire import Wire
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render.text import printable

DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the diff, and change nothing.")]

CLIENT_HELP = (
    f"Wire only this client: {', '.join(integrations.NAMES)}, all or none. "
    "Repeat it for several. Default: Claude Code, and the others that are found."
)
DAEMON_SETTINGS = ("dsn", "redis", "ollama", "embed_model", "llm_url", "llm_model")


def init(
    path: Annotated[Path, typer.Argument(help="A folder in the repository. Default: this one.")] = Path(),
    project: Annotated[
        str | None,
        typer.Option(help="Default: the one in .cortex.yml, or a new one named after the repository."),
    ] = None,
    token: Annotated[
        str | None, typer.Option(help="The daemon's token. It is saved outside the repository.")
    ] = None,
    dsn: Annotated[str | None, typer.Option(metavar="URL", help="Use this Postgres from now on.")] = None,
    redis: Annotated[
        str | None, typer.Option(metavar="URL", help="Publish changes to this Redis from now on.")
    ] = None,
    ollama: Annotated[
        str | None, typer.Option(metavar="URL", help="Embed with this Ollama from now on.")
    ] = None,
    client: Annotated[list[str] | None, typer.Option(help=CLIENT_HELP)] = None,
    pre_commit: Annotated[
        bool, typer.Option("--pre-commit", help="Also show the guard's findings before each git commit.")
    ] = False,
    dry_run: DryRun = False,
    new_worktree: Annotated[bool, typer.Option("--new-worktree", hidden=True)] = False,  # for the git hook
) -> None:
    """Set Cortex up in a repository.

    It starts the daemon, wires your agents and imports the history. It is safe to run again.
    """
    services = {name: url for name, url in {"dsn": dsn, "redis": redis, "ollama": ollama}.items() if url}
    settings = load_settings(project=project, token=token, **services)
    version.require()
    site = repository.site_of(path)
    if new_worktree:
        _wire_new_worktree(site, launch_for(settings))
        return
    chosen = repository.choose(site, client or ())
    launch = launch_for(settings)
    project = settings.project or repo_config.load(site.root).project or repo_config.choose_project(site.root)

    with Workspace.open(site.root, project=project, settings=settings) as workspace:
        if not dry_run:
            _connect(workspace.client, services)
            say(f"Wiring {site.root} to the project {project} at {settings.server}")
        plan = repository.install(site, project, settings, launch, chosen, pre_commit)
        carry_out(plan, dry_run=dry_run)
        if not dry_run:
            _await_first_hooks(settings, plan, Wire(site, launch), chosen)
            sharing.receive_first(workspace)
            import_history(workspace)
            import_rules(workspace)
            advice = [*_cautions(settings, site, launch, chosen, services), _next_steps(launch, chosen)]
            say("\n" + "\n\n".join(advice))

    for refusal in plan.refusals:
        refused(site, refusal, f"Mend it and run this again, or add by hand:\n{refusal.edit.add('')}")
    if plan.refusals:
        raise typer.Exit(1)


def _wire_new_worktree(site: Site, launch: Launch) -> None:
    plan, lacking = repository.install_in_new_worktree(site, launch)
    plan.apply()
    if lacking:
        say(
            f"Cortex: its entries in {', '.join(lacking)} are not committed, so this worktree lacks them. "
            "Commit them, or run `cortex init` in it."
        )


def _await_first_hooks(settings: Settings, plan: Plan, wire: Wire, chosen: list[Client]) -> None:
    """A client may ask for trust again once its hooks have changed, so `doctor` must see them fire anew."""
    changed = {change.edit.path for change in plan.changes}
    for client in chosen:
        if any(isinstance(edit, Hooks) and edit.path in changed for edit in client.edits(wire)):
            switch(Capture(settings.home).fired(client.name, plan.site.git_dir), on=False)


def _connect(cortex: Api, services: dict[str, str]) -> None:
    """Settings are saved only once they have worked, so a mistyped one replaces nothing."""
    settings = cortex.settings
    if is_loopback(settings.server):
        _start(settings, services)
    elif services:
        raise Invalid(f"--{min(services)} sets up a daemon here, but CORTEX_SERVER names {settings.server}.")
    cortex.status()
    if settings.token:
        save_token(settings.home, settings.server, settings.token)
    if services:
        save_config(settings, **services)
        say(f"Saved {', '.join(services)} in {config_path(settings.home)}")


def _start(settings: Settings, services: dict[str, str]) -> None:
    earlier = load_settings()
    if any(getattr(earlier, name) != getattr(settings, name) for name in services):
        launcher.stop_daemon(settings.home)
    if not launcher.health(settings.server):
        download = "" if settings.dsn else " Its first start downloads Postgres."
        say(f"Starting the daemon.{download}")
    if settings.dsn:
        launcher.start_daemon(settings)  # the user has named this store, so it may differ from the last
    else:
        launcher.ensure_daemon(settings)


def _cautions(
    settings: Settings, site: Site, launch: Launch, chosen: list[Client], services: dict[str, str]
) -> list[str]:
    cautions = ["\n".join(git_hooks.cautions(site)), launcher.ignored_settings(settings)]
    if chosen and not launch.portable:
        cautions.append(
            f"The command in the clients' files is particular to this machine:\n  {launch.shell('mcp')}\n"
            "Teammates need to run `cortex init` themselves. With `uv tool install` and the default "
            "settings, it is one that they can share."
        )
    variables = [f"CORTEX_{name.upper()}" for name in DAEMON_SETTINGS if name not in services]
    unsaved = [variable for variable in variables if os.environ.get(variable)]
    if unsaved:
        cautions.append(
            f"Set only in this shell: {', '.join(unsaved)}. A daemon that an agent starts may not see that. "
            "To keep it, use init's flags or Cortex's config file."
        )
    return [caution for caution in cautions if caution]


def _next_steps(launch: Launch, chosen: list[Client]) -> str:
    steps = [f"Start {client.title} here, and {client.approval}" for client in chosen if client.approval]
    steps += [
        'Ask your agent: "What does Cortex know about this project?"',
        f"Search from the repository: {Launch(launch.program).shell('search', 'YOUR QUESTION')}",
    ]
    return "\n  ".join(["Try next:", *steps])


def uninstall(
    path: Annotated[Path, typer.Argument(help="A folder in the repository. Default: this one.")] = Path(),
    committed: Annotated[
        bool, typer.Option("--committed", help="Also take out what came with the repository.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Take Cortex's wiring out of a repository. Its memories are kept."""
    site = repository.site_of(path)
    project = repo_config.load(site.root).project
    (plan, *elsewhere), kept = repository.uninstall(site, committed)
    carry_out(plan, dry_run=dry_run)
    for other in elsewhere:
        if other.changes:
            say(f"In {other.site.root}:")
            carry_out(other, dry_run=dry_run)
    for refusal in plan.refusals:
        refused(site, refusal, "If it names Cortex, take that out by hand.")
    if kept:
        say(f"Kept, as they came with the repository: {', '.join(kept)}. --committed takes those out too.")
    if project and not dry_run:
        say(f"The memories are kept: `cortex init --project {project}` connects to them again.")


def say(text: str) -> None:
    print(printable(text), flush=True)


def carry_out(plan: Plan, *, dry_run: bool) -> None:
    if dry_run:
        say(plan.diff() or "No file needs changing.")
        return
    plan.apply()
    for change in plan.changes:
        verb = "updated"
        if change.before is None:
            verb = "created"
        elif change.after is None:
            verb = "removed"
        say(f"  {verb} {plan.site.name(change.edit.path)}")
    if not plan.changes:
        say("No file was changed.")


def refused(site: Site, refusal: Refusal, advice: str) -> None:
    warn([f"\n{site.name(refusal.edit.path)} was left alone: {refusal.reason}. {advice}"])
