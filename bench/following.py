"""Times `cortex why` and `cortex brief` beside the git commands that they need plus the CLI's start.

Run it in a repository whose history is imported: `python /path/to/bench/following.py`.
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

CORTEX = [sys.executable, "-m", "cortex_memory.cli"]
START = [*CORTEX, "recent", "--limit", "1"]  # loads the CLI and makes one trivial call
HEAD = ["git", "rev-parse", "HEAD"]  # to see whether a sync is due


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8", errors="replace").stdout


def seconds(commands: list[list[str]]) -> float:
    start = time.perf_counter()
    for command in commands:
        output(command)
    return time.perf_counter() - start


def side_by_side(ours: list[str], needed: list[list[str]], rounds: int) -> tuple[float, float]:
    """The best time of each, taken in turns so that both meet the same load."""
    pairs = [(seconds([ours]), seconds([START, HEAD, *needed])) for _ in range(rounds)]
    return min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", default="*.c", help="Pattern of the files to draw ten from.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--answers", type=Path, help="Write the answers to this file, to read them.")
    options = parser.parse_args()
    files = random.Random(options.seed).sample(output(["git", "ls-files", options.files]).splitlines(), 10)

    ratios: dict[str, list[float]] = {"why": [], "brief": []}
    for file in files:
        row = f"{file:50}"
        for name, needed in (("why", [["git", "blame", "-w", "--porcelain", "--", file]]), ("brief", [])):
            ours, floor = side_by_side([*CORTEX, name, file], needed, options.rounds)
            ratios[name].append(ours / floor)
            row += f"  {name} {ours:5.2f} s / {floor:5.2f} s = {ours / floor:.2f}"
        print(row, flush=True)
    for name, values in ratios.items():
        print(f"{name}: median {statistics.median(values):.2f}, worst {max(values):.2f}")
    if options.answers:
        answers = (
            f"$ cortex {name} {file}\n{output([*CORTEX, name, file])}" for file in files for name in ratios
        )
        options.answers.write_text("\n".join(answers), encoding="utf-8")


if __name__ == "__main__":
    main()
