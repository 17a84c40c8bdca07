"""The guard's speed, as ratios measured side by side, and how often its hint is wrong.

Run `speed` and `hints` in a scratch clone after `cortex init` and `cortex sync`, with CORTEX_SERVER,
CORTEX_TOKEN and CORTEX_PROJECT set. `speed` edits the clone's files, and puts them back.
`init OTHER` times `cortex init` of this repository beside another build's, each in a new clone and store.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from bench.hooks import BARE, CORTEX
from cortex_memory.client import operations
from cortex_memory.client.guard.files import sort_of
from cortex_memory.client.workspace import Workspace
from cortex_memory.daemon.features.guard import findings
from tests.servers import free_port

HOOK_TARGET, CHECK_TARGET, INIT_TARGET = 2.0, 2.5, 1.1  # the last is "no slower", with room for noise


def output(*command: str, stdin: object = None, **options: object) -> str:
    done = subprocess.run(command, input=json.dumps(stdin), capture_output=True, errors="replace", **options)
    if done.returncode:
        sys.exit(f"{' '.join(command)}: {done.stderr}")
    return done.stdout


def ratio(name: str, ours: Callable[[int], object], floor: Callable[[int], object], rounds: int) -> float:
    """Of the medians. The two run in turns, so that both meet the same load."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for n in range(rounds):
        for work, times in zip((ours, floor), seconds, strict=True):
            start = time.perf_counter()
            work(n)
            times.append(time.perf_counter() - start)
    mine, theirs = map(statistics.median, seconds)
    print(
        f"{name}: {1000 * mine:.0f} ms against {1000 * theirs:.0f} ms, ratio {mine / theirs:.2f}", flush=True
    )
    return mine / theirs


def undo_a_fix() -> tuple[str, Path]:
    """Takes back the newest small fix to a long file that still applies."""
    for sha in output("git", "log", "-500", "--no-merges", "-i", "--grep=fix", "--format=%H").split():
        rows = [row.split("\t") for row in output("git", "show", "--format=", "--numstat", sha).splitlines()]
        if len(rows) != 1 or sort_of(rows[0][2]) != "code" or not (file := Path(rows[0][2])).is_file():
            continue
        if file.read_bytes().count(b"\n") > 1000:
            patch = subprocess.check_output(["git", "show", sha])
            is_undone = not subprocess.run(
                ["git", "apply", "-R"], input=patch, capture_output=True
            ).returncode
            if is_undone and sha in output(CORTEX, "check", "--json"):
                return sha, file
            output("git", "checkout", "--", str(file))
    sys.exit("No fix could be undone here.")


def speed(rounds: int) -> bool:
    os.environ["CORTEX_HOOK_SECONDS"] = "60"
    sha, file = undo_a_fix()
    committed = output("git", "show", f"HEAD:{file}")

    def hook(_: int) -> str:
        edit = {
            "tool_name": "Edit",
            "tool_input": {"file_path": str(file)},
            "tool_response": {"originalFile": committed},
        }
        return output(
            CORTEX, "hook", stdin=edit | {"hook_event_name": "PostToolUse", "session_id": os.urandom(8).hex()}
        )

    def bare(_: int) -> None:
        output(
            sys.executable,
            "-c",
            BARE,
            stdin={"event": "edit", "subject": str(file), "session": os.urandom(8).hex()},
        )

    try:
        assert sha[:10] in hook(0)
        hooks = [ratio(f"The hook, after an edit that undoes a fix in {file}", hook, bare, rounds)]
        check = ratio(
            "cortex check, against cortex recent",
            lambda _: output(CORTEX, "check"),
            lambda _: output(CORTEX, "recent"),
            rounds,
        )
        file.write_text(committed.replace("\n\n", "\nharmless = 1\n", 1) + "harmless = 2\n")
        assert sha[:10] not in hook(0)
        hooks.append(ratio("The hook, after a harmless edit", hook, bare, rounds))
    finally:
        output("git", "checkout", "--", str(file))

    # No query is asked twice, so no label is known from an earlier search.
    queries = output("git", "log", "--format=%s", "-3000").splitlines()[::10]
    with Workspace.open() as workspace:
        ratio(
            "A search with labels, against its route",
            lambda n: operations.search(workspace, queries[n], limit=6),
            lambda n: workspace.client.search(queries[n], limit=6),
            len(queries),
        )
    return max(hooks) <= HOOK_TARGET and check <= CHECK_TARGET


def init(other: str, rounds: int) -> bool:
    """`init` returns once every commit can be searched for."""
    seconds = defaultdict(list)
    for program in [CORTEX, other] * rounds:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)  # as root, Postgres runs as another user
            output("git", "clone", "-q", ".", f"{folder}/clone")
            env = {
                name: value
                for name, value in os.environ.items()
                if not re.match("CORTEX_(?!CACHE|EMBED)", name)
            }
            env |= {"CORTEX_HOME": f"{folder}/home", "CORTEX_SERVER": f"http://127.0.0.1:{free_port()}"}
            output(program, "start", env=env)
            start = time.perf_counter()
            output(program, "init", "--client", "none", cwd=f"{folder}/clone", env=env)
            seconds[program].append(time.perf_counter() - start)
            output(program, "stop", env=env)
    ours, theirs = min(seconds[CORTEX]), min(seconds[other])
    print(f"cortex init: {ours:.0f} s against {theirs:.0f} s, ratio {ours / theirs:.2f}")
    return ours / theirs <= INIT_TARGET


def hints(commits: int = 1000) -> bool:
    """As ROSE was measured: each real commit against the earlier ones, whole and with one file left out."""
    log = output("git", "log", "--no-merges", "--no-renames", "--name-only", "--format=%x01", "--reverse")
    history = [
        files for entry in log.split("\x01") if 0 < len(files := set(entry.split())) <= findings.MOST_CHANGED
    ]
    earlier: dict[str, list[set[str]]] = defaultdict(list)

    def hinted(changed: set[str]) -> set[str]:
        found = set()
        for recent in (earlier[file][-findings.RECENT :] for file in changed):
            enough = max(findings.SUPPORT, findings.CONFIDENCE * len(recent))
            found |= {
                file for file, n in Counter(file for files in recent for file in files).items() if n >= enough
            }
        return {file for file in found - changed if sort_of(file) != "ignored"}

    false_alarms, omissions = [], []
    for n, files in enumerate(history):
        if n >= len(history) - commits:
            false_alarms.append(bool(hinted(files)))
            omissions += [file in hinted(files - {file}) for file in files if len(files) > 1]
        for file in files:
            earlier[file].append(files)
    wrong, found = statistics.mean(false_alarms), statistics.mean(omissions)
    print(
        f"Hints on {wrong:.1%} of {len(false_alarms)} whole commits; {found:.1%} of files left out are named."
    )
    return wrong <= 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["speed", "hints", "init"])
    parser.add_argument("other", nargs="?", help="For init: the other build's `cortex`.")
    parser.add_argument("--rounds", type=int)
    options = parser.parse_args()
    if options.measure == "speed":
        is_met = speed(options.rounds or 30)
    elif options.measure == "init":
        is_met = init(options.other or parser.error("init needs OTHER"), options.rounds or 2)
    else:
        is_met = hints()
    if not is_met:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
