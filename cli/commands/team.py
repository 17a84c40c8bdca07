"""Tokens, projects and the audit log."""

import sys
from typing import Annotated

import typer

from cortex_memory.cli.shared import Json, Kinds, Limit, Project, Yes, confirm, show, warn
from cortex_memory.client.workspace import Workspace, daemon_client
from cortex_memory.home.settings import load_settings, save_config
from cortex_memory.home.tokens import is_loopback, save_token
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import items
from cortex_memory.protocol.render.text import counted, memory_count, one_line, printable
from cortex_memory.protocol.teams import AuditEntry, ProjectSummary, Token


def login(
    url: Annotated[str, typer.Argument(help="The daemon, such as https://cortex.example.com.")],
    insecure: Annotated[bool, typer.Option("--insecure", help="Allow plain HTTP off this machine.")] = False,
) -> None:
    """Use a team's daemon from now on. The token is asked for, or read from standard input."""
    server = load_settings(server=url).server
    if server.startswith("http:") and not is_loopback(server) and not insecure:
        raise Invalid(f"{server} would get the token unencrypted. Use https, or pass --insecure.")
    typed = typer.prompt("Token", hide_input=True) if sys.stdin.isatty() else sys.stdin.readline()
    token = typed.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Invalid("That is not a token. The daemon's owner makes one with `cortex token create NAME`.")
    settings = load_settings(server=server, token=token)
    with daemon_client(settings) as client:
        scope = client.caller()
    save_token(settings.home, server, token)
    save_config(settings, server=server, token=None)  # a token in the config file was for the server before
    print(printable(f"Logged in to {server} as {scope.name}, who {scope}."))
    after = load_settings()
    if after.server != server:
        warn(["CORTEX_SERVER overrides this login. Unset it."])
    if after.token not in (None, token):
        warn(["CORTEX_TOKEN overrides this login. Unset it."])


token = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens for people and CI.")


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="Who holds it. The audit log shows this name.")],
    projects: Annotated[
        list[str] | None,
        typer.Option("--project", help="A project, or '*'. Repeatable. Default: this repository's."),
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Let it write as well as read.")] = False,
    as_json: Json = False,
) -> None:
    """Make a token, and print it this once."""
    if not projects:
        with Workspace.open() as workspace:
            projects = [workspace.project]
    with daemon_client() as client:
        made = client.create_token(name=name, projects=projects, writes=write)
    show(made, as_json, made.token)
    warn([f"{made.name} {made}. Keep the token now: it cannot be shown again."])


@token.command("list")
def list_tokens(as_json: Json = False) -> None:
    """Show each token's scope and last use."""
    with daemon_client() as client:
        found = client.tokens()
    text = "\n".join(map(_token_line, found.tokens))
    show(found, as_json, text or "No tokens. Run `cortex token create NAME`.")


@token.command()
def revoke(name: Annotated[str, typer.Argument(help="The name that it was made with.")]) -> None:
    """End a token at once, on every daemon."""
    with daemon_client() as client:
        client.revoke_token(name)
    print(f"Revoked {name}.")


def _token_line(token: Token) -> str:
    moments = {"made": token.created_at, "last used": token.used_at, "REVOKED": token.revoked_at}
    history = ", ".join(f"{what} {at.astimezone():%Y-%m-%d %H:%M}" for what, at in moments.items() if at)
    return f"{token.name}: {token} ({history})"


projects = typer.Typer(no_args_is_help=True, help="List, search, rename, merge and delete projects.")
Name = Annotated[str, typer.Argument(help="The project.")]


@projects.command("list")
def list_projects(as_json: Json = False) -> None:
    """Show the projects that your token may read."""
    with daemon_client() as client:
        found = client.projects()
    show(found, as_json, "\n".join(map(_projects_line, found.projects)) or "No projects yet.")


@projects.command("search")
def search_projects(
    query: Annotated[list[str], typer.Argument(help="A question, identifier, path or sha.")],
    limit: Limit = 10,
    kinds: Kinds = None,
    as_json: Json = False,
) -> None:
    """Search every project that your token may read."""
    with daemon_client() as client:
        found = client.search_projects(" ".join(query), limit=limit, kinds=kinds)
    lines = [f"{hit.project}: {items.line(hit)}" for hit in found.hits]
    show(found, as_json, "\n".join(["Nothing recorded answers this."] if found.weak else lines))
    warn(found.notices)


@projects.command()
def rename(name: Name, to: Annotated[str, typer.Argument(help="Its new name.")]) -> None:
    """Give a project another name. Its tokens follow."""
    with Workspace.open(project=name) as workspace:
        workspace.client.rename_project(to)
    print(f"Renamed {name} to {to}. {_repoint(name, to)}")


@projects.command()
def merge(
    name: Name,
    into: Annotated[str, typer.Argument(help="The project that takes its memories.")],
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would happen.")] = False,
    yes: Yes = False,
) -> None:
    """Move all of one project into another, and delete it."""
    with Workspace.open(project=name) as workspace:
        plan = workspace.client.merge_project(into, preview=True)
        print(f"{name} has {memory_count(plan.memories)} to move into {into}.")
        same_id, same_key = counted(plan.same_id, "is", "are"), counted(plan.same_key, "shares", "share")
        print(f"  {same_id} there already: the later wording stands, the other is kept.")
        print(f"  {same_key} a key with another memory: one will supersede the other.")
        if plan.renumbered:
            print(f"  {counted(plan.renumbered, 'message')} will be renumbered. Citations follow.")
        if preview:
            return
        if not yes:
            confirm(f"Merge, and delete {name}?")
        workspace.client.merge_project(into, preview=False)
    print(f"Merged. {_repoint(name, into)}")


@projects.command()
def delete(name: Name, yes: Yes = False) -> None:
    """Delete a project and all that it holds. `cortex export` keeps a copy."""
    with Workspace.open(project=name) as workspace:
        if not yes:
            confirm(f"Delete {name} and its {memory_count(workspace.client.status().memories)} for good?")
        workspace.client.delete_project()
    print(f"Deleted {name}.")


def _repoint(old: str, new: str) -> str:
    return f"In each repository that used {old}, run `cortex init --project {new}`."


def _projects_line(project: ProjectSummary) -> str:
    written = f", last written {project.written_at.astimezone():%Y-%m-%d}" if project.written_at else ""
    return f"{project.name}: {memory_count(project.memories)}{written}"


def audit(
    memory: Annotated[
        str | None, typer.Argument(metavar="ID", help="Only the writes to this memory.")
    ] = None,
    actor: Annotated[str | None, typer.Option(help="Only this token's writes, or `owner`.")] = None,
    limit: Limit = 50,
    before: Annotated[
        int | None, typer.Option(metavar="SEQ", help="Only entries older than this number.")
    ] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Show who wrote what, newest first."""
    with Workspace.open(project=project) as workspace:
        log = workspace.client.audit(memory=memory, actor=actor, limit=limit, before=before)
    show(log, as_json, "\n".join(map(_audit_line, log.entries)) or "No such writes.")
    if log.next and not as_json:
        warn([f"Older entries: --before {log.next}"])


def _audit_line(entry: AuditEntry) -> str:
    parts = [entry.action]
    if entry.memory_id:
        parts.append(f"[{entry.memory_id}]")
    if entry.title:
        parts.append(entry.title)
    if entry.note:
        parts.append(f"({entry.note})")
    what = " ".join(one_line(part, 100) for part in parts)
    return f"{entry.seq:>6}  {entry.at.astimezone():%Y-%m-%d %H:%M}  {entry.actor}  {what}"
