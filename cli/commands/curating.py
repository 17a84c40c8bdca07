"""The commands that correct and tidy the memory."""

import sys
import time
from typing import Annotated, Any

import click
import typer

from cortex_memory.cli.shared import Json, Limit, Project, Ref, Yes, show, warn
from cortex_memory.client import operations
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError, Invalid
from cortex_memory.protocol.items import Items
from cortex_memory.protocol.render import items, sharing, upkeep
from cortex_memory.protocol.render.text import printable
from cortex_memory.protocol.sharing import Action

Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why. It is kept in the audit log.")]


def inbox(
    accept: Annotated[
        str | None, typer.Option(metavar="ID", help="Accept a teammate's rule, pin or edit.")
    ] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Turn one down.")] = None,
    undo: Annotated[str | None, typer.Option(metavar="ID", help="Have one wait again.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List the conflicts and proposals that wait for you."""
    given: dict[Action, str | None] = {"accept": accept, "dismiss": dismiss, "undo": undo}
    choices = [(id, action) for action, id in given.items() if id]
    if len(choices) > 1:
        raise Invalid("Give only one of --accept, --dismiss and --undo.")
    with Workspace.open(project=project) as workspace:
        if choices:
            offer = workspace.client.decide(*choices[0])
            show(offer, as_json, sharing.decided(offer))
            return
        waiting = operations.inbox(workspace.client)
    show(waiting, as_json, upkeep.inbox(waiting))


def edit(
    ref: Ref,
    title: Annotated[str | None, typer.Option(help="The new title.")] = None,
    body: Annotated[str | None, typer.Option(help="The new body.")] = None,
    paths: Annotated[list[str] | None, typer.Option("--path", help="Replaces its paths. Repeatable.")] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="Replaces its tags. Repeatable.")] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Another field, such as status=done. Repeat it for a list."
        ),
    ] = None,
    revision: Annotated[
        int | None, typer.Option(metavar="N", help="Save only if this is still its revision.")
    ] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Correct a memory's words. With no option, its title and body open in your editor."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.memory(ref)
        in_editor = title is None and body is None and not (paths or tags or fields)
        if in_editor:
            title, body = _in_editor(memory.title, memory.body)
        change: dict[str, Any] = {
            "revision": memory.revision if revision is None else revision,
            "title": title,
            "body": body,
            "paths": paths or None,
            "tags": tags,
            "fields": _named(fields or []),
        }
        try:
            edited = operations.edit(workspace, memory.id, **change)
        except CortexError:
            if in_editor and title:  # the editor has closed, so this is the only copy
                warn([f"What you wrote:\n{title}\n\n{body or ''}\n"])
            raise
    verb = "Unchanged" if edited.revision == memory.revision else f"Saved revision {edited.revision}"
    show(edited, as_json, "\n".join([f"{verb}: {items.line(edited)}", *upkeep.masked(edited.masked)]))


def _in_editor(title: str, body: str) -> tuple[str | None, str | None]:
    """As in a commit message, the title is what comes before the first blank line. None means unchanged."""
    try:
        text = click.edit(f"{title}\n\n{body}\n", extension=".md", require_save=False)
    except (click.ClickException, UnicodeDecodeError) as error:
        raise Invalid(f"{error}. Set EDITOR and save as UTF-8, or give --title or --body.") from None
    if not text or text.split() == f"{title} {body}".split():
        return None, None
    new_title, _, new_body = text.strip().partition("\n\n")
    if new_body.strip() == body.strip():
        return new_title.strip(), None
    return new_title.strip(), new_body.strip()


def _named(assignments: list[str]) -> dict[str, Any]:
    """`a=1 b=2 b=3` gives {"a": "1", "b": ["2", "3"]}."""
    values: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise Invalid(f"--set {name} gives no value. Write it as --set {name}=VALUE.")
        values.setdefault(name.strip(), []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def pin(
    ref: Ref,
    undo: Annotated[bool, typer.Option("--undo", help="Unpin it.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Put a memory in every briefing."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.act("pin", ref, pinned=not undo)
    show(memory, as_json, f"{'Unpinned' if undo else 'Pinned'}: {items.line(memory)}")


def forget(
    ref: Ref,
    reason: Reason = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Bring back a forgotten, archived or superseded memory.")
    ] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Hide a memory from every search and briefing. It can be brought back."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.act("restore" if undo else "forget", ref, reason=reason)
    if undo:
        text = f"Restored: {items.line(memory)}"
    else:
        text = f"Forgot: {items.line(memory)}\nTo bring it back: cortex forget --undo {memory.id}"
    show(memory, as_json, text)


def supersede(
    old: Annotated[list[str], typer.Argument(help="The memories that no longer hold.")],
    by: Annotated[str, typer.Option(metavar="ID", help="The memory that replaces them.")],
    reason: Reason = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Retire memories in favour of a newer one. A search in the old words then finds the newer."""
    with Workspace.open(project=project) as workspace:
        done = workspace.client.supersede(old=old, by=by, reason=reason, undo=undo)
    show(done, as_json, upkeep.superseded(done))


def helpful(ref: Ref, project: Project = None) -> None:
    """Say that a memory helped. It then ranks a little higher for a while."""
    with Workspace.open(project=project) as workspace:
        memory = workspace.client.memory(ref)
        workspace.client.use(memory.id, helpful=True)
    print(printable(f"Marked helpful: {items.line(memory)}"))


def relate(
    source: Annotated[str, typer.Argument(help="An id, key or sha. The link reads: SOURCE TYPE TARGET.")],
    target: Annotated[str, typer.Argument(help="The other memory.")],
    type: Annotated[
        str, typer.Option(help="relates, follows, implements, reverts, contradicts or derived_from.")
    ] = "relates",
    undo: Annotated[bool, typer.Option("--undo", help="Remove the link.")] = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Link two memories, so that finding one brings up the other."""
    with Workspace.open(project=project) as workspace:
        link = workspace.client.relate(source=source, target=target, type=type, remove=undo)
    show(link, as_json, f"{'Removed' if undo else 'Linked'}: {upkeep.link(link)}")


def purge(
    refs: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Ids, keys or shas.")] = None,
    text: Annotated[
        str | None, typer.Option(help="Every memory and message that holds exactly this.")
    ] = None,
    reason: Reason = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    yes: Yes = False,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Delete memories, or some text, for good. They go from all that Cortex stores, with no undo."""
    ask = {"ids": refs, "text": text, "reason": reason}
    with Workspace.open(project=project) as workspace:
        if not yes and not dry_run:
            if not sys.stdin.isatty():
                raise Invalid(
                    "A purge cannot be undone. Add --yes to go ahead, or --dry-run to see its reach."
                )
            warn([upkeep.purged(operations.purge(workspace.client, **ask, dry_run=True))])
            typer.confirm("Purge for good?", abort=True, err=True)
        done = operations.purge(workspace.client, **ask, dry_run=dry_run)
    show(done, as_json, upkeep.purged(done))


def conflicts(
    resolve: Annotated[str | None, typer.Option(metavar="ID", help="Retire this memory.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Keep this older one: both hold.")] = None,
    other: Annotated[
        str | None, typer.Option("--with", metavar="ID", help="The other memory. Default: the newer side.")
    ] = None,
    limit: Limit = 50,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """List memories that seem to disagree, or decide a pair."""
    if resolve and dismiss:
        raise Invalid("Give --resolve or --dismiss, not both.")
    with Workspace.open(project=project) as workspace:
        if older := resolve or dismiss:
            outcome = operations.resolve_conflict(workspace.client, older, other, both_hold=bool(dismiss))
            show(outcome, as_json, upkeep.resolved(outcome))
            return
        found = workspace.client.conflicts(limit)
    text = upkeep.conflicts(found)
    if found.total:
        text += "\n\nRetire an older one with --resolve ID, or keep both with --dismiss ID."
    show(found, as_json, text)


def reflect(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be done.")] = False,
    accept: Annotated[str | None, typer.Option(metavar="ID", help="Make this proposal a pattern.")] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="ID", help="Drop this proposal for good.")] = None,
    project: Project = None,
    as_json: Json = False,
) -> None:
    """Tidy the memory, or decide a proposal.

    It groups repeats, proposes patterns from recurring fixes, and archives idle episodes.
    """
    if (accept and dismiss) or (dry_run and (accept or dismiss)):
        raise Invalid("Give only one of --dry-run, --accept and --dismiss.")
    with Workspace.open(project=project) as workspace:
        if proposal := accept or dismiss:
            memory = operations.decide_proposal(workspace.client, proposal, accept=bool(accept))
            show(memory, as_json, f"{'Accepted' if accept else 'Dismissed'}: {items.line(memory)}")
            return
        done = workspace.client.reflect(dry_run)
        proposals = operations.proposals(workspace.client)
    show(done, as_json, upkeep.reflection(done, proposals))


def learn(project: Project = None, as_json: Json = False) -> None:
    """Propose notes from past conversations. It runs `reflect`, and waits for any chat model."""
    with Workspace.open(project=project) as workspace:
        client = workspace.client
        client.reflect()
        status = client.status()
        if "extract" in status.busy:
            warn(["The chat model is reading the conversations. It goes on if you interrupt this."])
        while "extract" in status.busy:
            time.sleep(0.5)
            status = client.status()
        proposals = Items(memories=operations.proposals(client, "lesson"))
    if failure := status.failing.get("extract"):
        warn([f"The chat model failed, and will be tried again: {failure}"])
    warn([upkeep.set_aside(aside) for aside in status.set_aside if aside.job == "extract"])
    text = "No note is proposed."
    if proposals.memories:
        hint = "Decide each with `cortex reflect --accept ID` or `--dismiss ID`, or in `cortex ui`."
        text = f"{items.listing(proposals.memories)}\n{hint}"
    show(proposals, as_json, text)
