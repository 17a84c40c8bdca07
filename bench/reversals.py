"""Does the current decision come first, and are compatible ones left unmarked?

usage: python bench/reversals.py REPOSITORY [--half tuning|held-out] [--misses]

It needs a running daemon. The project `reversals` is filled once from the repository's history, with every
tenth commit posing as an agent's note. Each run writes the pairs with no id or key, and purges them after.
The pairs are model-written and model-labelled. Tune on one half only.
"""

import argparse
import json
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

from cortex_memory.client.api import Cortex
from cortex_memory.protocol.curation import Conflicts

FILLER = 10_000
PAIRS = Path(__file__).with_name("reversal_pairs.jsonl")


def fill(cortex: Cortex, repository: str) -> None:
    command = ["git", "-C", repository, "log", f"-n{FILLER}", "--no-merges", "-z", "--format=%H %aI %s%n%b"]
    log = subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout
    lines = []
    for n, commit in enumerate(log.split("\0")[:-1]):
        head, _, rest = commit.partition("\n")
        (sha, at, title), body = head.split(" ", 2), rest.partition("\n\n")[0][:200]
        note = {"kind": "knowledge", "key": sha, "title": title, "body": body}
        change = {"kind": "change", "repository": "filler", "sha": sha, "what": title, "why": body}
        lines.append(json.dumps((change | {"origin": "import"} if n % 10 else note) | {"at": at}))
    cortex.import_lines("\n".join(lines).encode())


def measure(cortex: Cortex, pair: dict) -> dict[str, bool]:
    older, newer = pair["stored"]
    first = cortex.search(pair["question"]).hits[0].id
    conflicts = cortex.get("/conflicts", Conflicts, about=older.id).conflicts
    return {
        "newer first": first == newer.id,
        "older first": first == older.id,
        "older marked": any(conflict.older.id == older.id for conflict in conflicts),
        "named in reply": any(rival.id == older.id for rival in newer.may_replace or ()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository")
    parser.add_argument("--half", choices=["tuning", "held-out"])
    parser.add_argument("--misses", action="store_true", help="print the pairs that went wrong")
    options = parser.parse_args()
    pairs = [json.loads(line) for line in PAIRS.read_text(encoding="utf-8").splitlines()]
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    with Cortex("reversals") as cortex:
        if not cortex.status().memories:
            fill(cortex, options.repository)
        for side in ("older", "newer"):
            for pair in pairs:
                pair.setdefault("stored", []).append(cortex.write("decision", **pair[side]))
        while cortex.status().pending:
            time.sleep(0.2)
        for pair in (pair for pair in pairs if options.half in (None, pair["half"])):
            outcome = measure(cortex, pair)
            counts[pair["half"], pair["label"]].update({**outcome, "pairs": 1})
            is_wrong = not outcome["newer first"] if pair["label"] == "reversal" else outcome["older marked"]
            if options.misses and is_wrong:
                print(pair["label"], pair["older"]["title"], pair["newer"]["title"], sep=" | ")
        cortex.post("/purge", {"ids": [note.id for pair in pairs for note in pair["stored"]]}, dict)
        print("conflicts among the filler:", cortex.get("/conflicts", Conflicts).total)
    for (half, label), count in sorted(counts.items()):
        print(half, label, ", ".join(f"{name} {int(n)}" for name, n in count.items()), sep=": ")


if __name__ == "__main__":
    main()
