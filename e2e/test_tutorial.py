"""docs/tutorial.md, run as it is printed.

Each `sh` block is run. Each line of a `text` block must be in the output of the block before it, in order.
There, `…` stands for any text, and a memory's id for whichever id this run gave that memory.
"""

import os
import re
from pathlib import Path

from e2e.harness.machine import DOWNLOAD_SETTINGS

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
ID = r"m_[0-9a-z]{11}"


def check(shown, printed, ids):
    """`ids` holds the real id for each id on the page, and gains those that appear for the first time."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        pattern = re.sub(ID, f"({ID})", re.escape(line)).replace("…", ".*")
        match = next(filter(None, (re.fullmatch(pattern, each) for each in remaining)), None)
        assert match, f"docs/tutorial.md shows\n{line}\nbut the command printed\n{printed}"
        for on_the_page, real in zip(re.findall(ID, line), match.groups(), strict=True):
            assert ids.setdefault(on_the_page, real) == real


def test_the_tutorial_does_what_it_says(machine):
    env = {name: value for name, value in os.environ.items() if name.startswith(DOWNLOAD_SETTINGS)}
    env |= machine.settings | {"PATH": os.pathsep.join([str(machine.program.parent), os.environ["PATH"]])}
    where = machine.top / "where"  # each block starts in the folder that the one before ended in
    where.write_text(str(machine.top))
    ids, printed = {}, ""
    for language, block in re.findall(r"(?s)```(\w*)\n(.*?)```", TUTORIAL.read_text("utf-8")):
        if language == "sh":
            commands = re.sub(ID, lambda found: ids[found[0]], block)
            script = f'cd "$(cat "$0")"\n{commands}pwd > "$0"'
            printed = machine.run("bash", "-e", "-c", script, where, env=env).stdout
        else:
            check(block, printed, ids)
    assert ids, "the tutorial recorded nothing"
