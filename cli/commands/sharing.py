"""Sharing a project's memories through a git remote."""

from dataclasses import replace
from typing import Annotated

import typer

from cortex_memory.cli.shared import Yes, confirm, warn
from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.sharing import exchange, mark, remote
from cortex_memory.client.sharing.remote import Choice, Remote
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import sharing
from cortex_memory.protocol.render.text import printable
from cortex_memory.protocol.sharing import DEFAULT_REF, MARK_FILE, Exchanged


def share(
    name: Annotated[
        str | None, typer.Argument(metavar="REMOTE", help="A git remote, such as origin, or a URL.")
    ] = None,
    ref: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"A branch to use, for a host that refuses {DEFAULT_REF}."),
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Stop sending and receiving in this clone.")] = False,
    yes: Yes = False,
) -> None:
    """Share written memories through a git remote.

    It shows what would be published, and asks. From then on they travel when you push, pull or sync.
    """
    if off == (name is not None) or (off and ref):
        raise Invalid("Give a remote, as in `cortex share origin`, or --off alone.")
    with Workspace.open() as workspace:
        if name is None:
            remote.save_choice(workspace, Choice(off=True))
            print("This clone no longer sends or receives. What was published stays on the remote.")
            return
        chosen = remote.named(workspace, name, ref or _usual_ref(workspace))
        _preview(workspace, chosen)
        if not yes:
            confirm("Publish them?")

        done = exchange.exchange(workspace, chosen, everything=True)
        if not done.failure or done.sent:  # a remote that refuses the ref is not worth keeping
            remote.save_choice(workspace, Choice(chosen.name, chosen.ref, chosen.address))
            _mark(chosen)
            _hook_pushes(workspace)
    tell(done)


def _usual_ref(workspace: Workspace) -> str:
    if (earlier := remote.load_choice(workspace)) and earlier.ref:
        return earlier.ref
    if marked := mark.load(workspace.require_root()):
        return marked.ref
    return DEFAULT_REF


def _preview(workspace: Workspace, chosen: Remote) -> None:
    catch_up(workspace)
    outgoing = workspace.client.outgoing(chosen.sender, preview=True)
    unsent = exchange.sort_out(chosen, outgoing)
    text = sharing.preview(chosen.address, chosen.ref, unsent.ready, len(unsent.held), outgoing.shared or 0)
    print(printable(text), flush=True)


def _mark(chosen: Remote) -> None:
    """Tell teammates' clones that there is something to receive."""
    marked = mark.load(chosen.root)
    if not marked:
        # A URL stays out of the file: it may be private, and no clone would contact it on a file's word.
        mark.create(chosen.root, chosen.name if chosen.is_named else None, chosen.ref)
        if chosen.is_named:
            print(f"Wrote {MARK_FILE}. Commit it, so that a teammate's `cortex init` receives.")
        else:
            print(f"Wrote {MARK_FILE}. Commit it, and have teammates run `cortex share {chosen.label}`.")
    elif remote.whole_ref(marked.ref) != chosen.ref:
        warn([f"{MARK_FILE} leads teammates to {marked.ref}. To move them, put `ref: {chosen.ref}` in it."])


def _hook_pushes(workspace: Workspace) -> None:
    from cortex_memory.integrations.wiring import git_hooks, plan, repository  # `sync` does without these

    site = repository.site_of(workspace.require_root())
    [hook] = [hook for hook in git_hooks.hooks(site) if hook.name == git_hooks.PUSH_HOOK]
    if hook.obstacle:
        warn([f"{site.name(hook.edit.path)} {hook.obstacle}, so a push sends nothing. Use `cortex sync`."])
    elif (site.state / "git-hook").exists() and hook.edit.path.is_relative_to(site.git_dir):
        plan.install(site, [hook.edit]).apply()
    elif not hook.has_lines:  # the clone is not wired, or its hooks are files of the work tree
        warn(["Run `cortex init` to have `git push` send memories. Until then, `cortex sync` does."])


def receive_first(workspace: Workspace) -> None:
    """For `init`, which sends nothing, and goes on whatever becomes of this."""
    try:
        found = remote.find(workspace)
    except Invalid as error:
        warn([f"The team's memories were not received. {error}"])
        return
    if not found:
        return
    done = exchange.exchange(workspace, replace(found, publishing=False))
    if done.reached and not done.failure:
        print(printable(sharing.received_first(done, found.publishing)), flush=True)
    warn(sharing.problems(done))
    if done.failure:
        warn([done.failure])


def tell(done: Exchanged) -> None:
    """A remote that is out of reach is no failure: the next sync makes up for it."""
    if done.reached and (not done.failure or done.sent or done.changed):
        print(printable(sharing.exchanged(done)), flush=True)
    warn(sharing.problems(done))
    if done.failure:
        raise Invalid(done.failure)
