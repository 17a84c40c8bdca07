from typing import Annotated, Any

import click
import typer

from cortex_memory.cli.options import Project, Ref
from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client import curation
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import render
from cortex_memory.protocol.errors import CortexError, Invalid

GROUP = "Curate"


def command(
    ref: Ref,
    title: str | None = None,
    body: str | None = None,
    paths: Annotated[list[str] | None, typer.Option("--path", help="Replaces them. Repeatable.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="Replaces them. Repeatable.")] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A field of its kind. Repeat it for a list."),
    ] = None,
    revision: Annotated[int | None, typer.Option(help="Save only if this is still its revision.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Correct a memory's words. With no option, its title and body open in your editor."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.memory(ref)
        if in_editor := title is None and body is None and not (paths or tags or fields):
            title, body = _in_editor(memory.title, memory.body)
        change = {
            "revision": memory.revision if revision is None else revision,
            "title": title,
            "body": body,
            "paths": paths and [workspace.relative(path) for path in paths],
            "tags": tags,
            "fields": _named(fields or []),
        }
        try:
            edited = curation.act(workspace.client, "edit", memory.id, **change)
        except CortexError:
            warn([f"What you wrote:\n{title}\n\n{body or ''}\n"] if in_editor and title else [])
            raise
    verb = "Unchanged" if edited.revision == memory.revision else f"Saved revision {edited.revision}"
    show(edited, as_json, f"{verb}: {render.line(edited)}")


def _in_editor(title: str, body: str) -> tuple[str | None, str | None]:
    """As in a commit message, the title is what comes before the first blank line."""
    try:
        text = click.edit(f"{title}\n\n{body}\n", extension=".md", require_save=False)
    except (click.ClickException, UnicodeDecodeError) as error:
        raise Invalid(f"{error}. Set EDITOR and save as UTF-8, or give --title or --body.") from None
    if not text or text.split() == f"{title} {body}".split():
        return None, None
    new_title, _, new_body = text.strip().partition("\n\n")
    return new_title.strip(), None if new_body.strip() == body.strip() else new_body.strip()


def _named(assignments: list[str]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise Invalid(f"--set {name} gives no value. Write it as --set {name}=VALUE.")
        values.setdefault(name.strip(), []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}
