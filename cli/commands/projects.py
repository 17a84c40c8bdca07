import sys
from datetime import datetime
from typing import Annotated

import typer

from cortex_memory.cli.options import Kinds
from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.api import parse
from cortex_memory.client.teams import daemon_client
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.recall import SearchIn
from cortex_memory.protocol.teams import Merged, MergeIn, ProjectHits, Projects, ProjectSummary, RenameIn

GROUP = "Team"
command = typer.Typer(no_args_is_help=True, help="List, search, rename, merge and delete projects.")
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


@command.command("list")
def list_(as_json: Json = False) -> None:
    """Show the projects that your token may read."""
    with daemon_client() as client:
        found = client.get("/v1/projects", Projects)
    show(found, as_json, "\n".join(map(_line, found.projects)) or "No projects yet.")


@command.command()
def search(
    query: list[str],
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most hits to give.")] = 10,
    kinds: Kinds = None,
    as_json: Json = False,
) -> None:
    """Search every project that your token may read."""
    ask = parse(SearchIn, query=" ".join(query), limit=limit, kinds=kinds, now=datetime.now().astimezone())
    with daemon_client() as client:
        found = client.post("/v1/search", ask, ProjectHits)
    lines = [f"{hit.project}: {render.line(hit)}" for hit in found.hits]
    show(found, as_json, "\n".join(["Nothing recorded answers this."] if found.weak else lines))
    warn(found.notices)


@command.command()
def rename(name: str, to: str) -> None:
    """Give a project another name. Its tokens follow."""
    with Workspace.open(project=name) as workspace:
        workspace.client.request("POST", "/rename", content=_body(parse(RenameIn, to=to)))
    print(f"Renamed {name} to {to}. {_repoint(name, to)}")


@command.command()
def merge(
    name: str,
    into: str,
    preview: Annotated[bool, typer.Option("--preview", help="Only show what would happen.")] = False,
    yes: Yes = False,
) -> None:
    """Move all of one project into another, and delete it."""
    with Workspace.open(project=name) as workspace:
        plan = workspace.client.post("/merge", parse(MergeIn, into=into, preview=True), Merged)
        print(f"{name} has {plan.memories:,} memories to move into {into}.")
        print(f"  {plan.same_id:,} are there already: the later wording stands, the other is kept.")
        print(f"  {plan.same_key:,} share a key with another memory: one will supersede the other.")
        if preview:
            return
        _confirm(f"Merge, and delete {name}?", yes)
        workspace.client.request("POST", "/merge", content=_body(MergeIn(into=into)), timeout=None)
    print(f"Merged. {_repoint(name, into)}")


@command.command()
def delete(name: str, yes: Yes = False) -> None:
    """Delete a project and all that it holds. `cortex export` keeps a copy."""
    with Workspace.open(project=name) as workspace:
        _confirm(f"Delete {name} and its {workspace.client.status().memories:,} memories for good?", yes)
        workspace.client.request("DELETE", "", timeout=None)
    print(f"Deleted {name}.")


def _body(ask: RenameIn | MergeIn) -> bytes:
    return ask.model_dump_json().encode()


def _confirm(question: str, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise Invalid(f"{question} Pass --yes to go ahead.")
    if not yes:
        typer.confirm(question, abort=True)


def _repoint(old: str, new: str) -> str:
    return f"In each repository that used {old}, run `cortex init --project {new}`."


def _line(project: ProjectSummary) -> str:
    written = f", last written {project.written_at.astimezone():%Y-%m-%d}" if project.written_at else ""
    return f"{project.name}: {project.memories:,} memories{written}"
