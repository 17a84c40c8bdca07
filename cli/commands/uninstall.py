from pathlib import Path
from typing import Annotated

import typer

from cortex_memory.cli.wiring import report, repository
from cortex_memory.client import repo_config

GROUP = "Set up"


def command(
    path: Annotated[Path, typer.Argument(help="A folder in the repository.")] = Path(),
    dry_run: report.DryRun = False,
) -> None:
    """Take out of a repository what `cortex init` put in. Its memories are kept."""
    site = repository.site_of(path)
    project = repo_config.load(site.root).project
    plan = repository.uninstall(site)
    report.carry_out(plan, dry_run=dry_run)
    for refusal in plan.refusals:
        report.refused(site, refusal, "If it names Cortex, take that out by hand.")
    if project and not dry_run:
        report.say(f"The memories are kept: `cortex init --project {project}` connects to them again.")
