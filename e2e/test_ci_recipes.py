"""The recipes in docs/ci.md, run as they are printed."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from cortex_memory.daemon.postgres import programs
from tests.servers import CACHE

DOCS = Path(__file__).parents[1] / "docs"
WORKFLOW = DOCS / "recipes/cortex-review.yml"


@pytest.fixture(scope="module")
def tools():
    return programs.install(CACHE, ["actionlint", "jq"]) / "bin"


def test_the_workflows_pass_actionlint(tools):
    subprocess.run([tools / "actionlint", *DOCS.glob("recipes/*.yml")], check=True)


def test_a_job_registers_and_reviews(machine, wired, tools):
    base = wired.commit("Use Cortex")
    head = wired.commit("Retry\n\nThe gateway drops calls.", {"src/pay.py": "ATTEMPTS = 3\n"})
    summary = machine.top / "summary.md"
    job = {
        "PATH": os.pathsep.join([str(machine.program.parent), str(tools), os.environ["PATH"]]),
        "CORTEX_HOME": str(machine.top / "runner"),
        "CORTEX_SERVER": machine.server,
        "CORTEX_TOKEN": Path(machine.settings["CORTEX_HOME"], "token").read_text().strip(),
        "CORTEX_PROJECT": "shop",
        "GITHUB_STEP_SUMMARY": str(summary),
    } | {"BASE": base, "HEAD": head, "BRANCH": "main"}

    def step(script, **options):
        return machine.run("bash", "-eo", "pipefail", "-c", script, cwd=wired.path, env=job, **options)

    with_curl, with_cortex = re.findall(r"(?s)```sh\n(.*?)```", (DOCS / "ci.md").read_text())
    review = yaml.safe_load(WORKFLOW.read_text())["jobs"]["review"]["steps"][-1]["run"]
    posted = json.loads(step(with_curl).stdout)
    assert (posted["key"], posted["why"], posted["files"]) == (
        head,
        "The gateway drops calls.",
        ["src/pay.py"],
    )
    assert step(review, check=False).returncode == 1
    step(with_cortex)
    step(review)
    assert "The TLS library changed" in summary.read_text()
