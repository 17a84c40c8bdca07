"""Carry out a plan, and tell the user of every file that it touches or leaves alone."""

from typing import Annotated

import typer

from cortex_memory.cli.output import warn
from cortex_memory.cli.wiring.plan import Plan, Refusal, Site
from cortex_memory.protocol.render import printable

DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the diff, and change nothing.")]


def say(text: str) -> None:
    print(printable(text), flush=True)


def carry_out(plan: Plan, *, dry_run: bool) -> None:
    if dry_run:
        say(plan.diff() or "No file needs changing.")
        return
    plan.apply()
    for change in plan.changes:
        verb = "created" if change.before is None else "removed" if change.after is None else "updated"
        say(f"  {verb} {plan.site.name(change.edit.path)}")
    if not plan.changes:
        say("No file was changed.")


def refused(site: Site, refusal: Refusal, advice: str) -> None:
    warn([f"\n{site.name(refusal.edit.path)} was left alone: {refusal.reason}. {advice}"])
