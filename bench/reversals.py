"""Is a replaced decision shown to the writer, does its successor then come first, and are others left alone?

usage: python bench/reversals.py REPOSITORY [DECISIONS.jsonl.gz] [--misses]

It needs a running daemon, and fills new projects. The pairs of reversal_pairs.jsonl are model-written and
model-labelled. They go among the repository's last commits, a tenth of which pose as agents' notes.
Each line of DECISIONS is a real record: `source`, `id`, `order`, `title`, `body`, and the ids that it
`supersedes` or `amends`.
"""

import argparse
import gzip
import json
import subprocess
import time
import uuid
from collections import defaultdict
from pathlib import Path

from cortex_memory.client.api import Api

FILLER = 10_000
PAIRS = Path(__file__).with_name("reversal_pairs.jsonl")


class Tally:
    def __init__(self, prints_misses):
        self.outcomes, self._prints_misses = defaultdict(list), prints_misses

    def count(self, measure, is_right, *about):
        self.outcomes[measure].append(is_right)
        if self._prints_misses and not is_right:
            print(measure, *about, sep=" | ")


def new_project():
    return Api(f"reversals-{uuid.uuid4().hex[:8]}")


def settle(cortex):
    while cortex.status().pending:
        time.sleep(0.1)


def fill(cortex, repository):
    command = ["git", "-C", repository, "log", f"-n{FILLER}", "--no-merges", "-z", "--format=%H %aI %s%n%b"]
    log = subprocess.run(command, capture_output=True, check=True, text=True, errors="replace").stdout
    lines = []
    for n, commit in enumerate(log.split("\0")[:-1]):
        head, _, rest = commit.partition("\n")
        sha, at, title = head.split(" ", 2)
        body = rest.partition("\n\n")[0][:200]
        if n % 10:
            memory = {"kind": "change", "repository": "filler", "sha": sha, "what": title, "why": body}
            memory["origin"] = "import"
        else:
            memory = {"kind": "knowledge", "key": sha, "title": title, "body": body}
        lines.append(json.dumps(memory | {"at": at}))
    cortex.import_lines("\n".join(lines).encode())
    settle(cortex)


def is_named(old, new):
    return old.id in [rival.id for rival in new.may_replace or ()]


def first_hit(cortex, question):
    return cortex.search(question).hits[0].id


def replay_pairs(cortex, tally):
    pairs = [json.loads(line) for line in PAIRS.read_text(encoding="utf-8").splitlines()]
    olders = [cortex.write("decision", **pair["older"]) for pair in pairs]
    newers = [cortex.write("decision", **pair["newer"]) for pair in pairs]
    settle(cortex)
    marked = {conflict.older.id for conflict in cortex.conflicts(limit=500).conflicts}
    for pair, old, new in zip(pairs, olders, newers, strict=True):
        if pair["label"] == "reversal":
            tally.count("pairs: the replaced one is in the reply", is_named(old, new), old.title, new.title)
            cortex.supersede(old=[old.id], by=new.id)
        else:
            tally.count("pairs: a compatible one is left unmarked", old.id not in marked, old.title)
    for pair, old, new in zip(pairs, olders, newers, strict=True):
        first = first_hit(cortex, pair["question"])
        if pair["label"] == "reversal":
            tally.count("pairs: the current one is first, once confirmed", first == new.id, pair["question"])
        else:
            tally.count("pairs: the compatible older one is first", first == old.id, pair["question"])


def replay_records(cortex, records, tally):
    """Nothing is retired until all are written, so that every earlier record competes for the five places."""
    stored = {}
    for record in records:
        new = stored[record["id"]] = cortex.write("decision", title=record["title"], body=record["body"])
        named = [is_named(stored[id], new) for id in record["supersedes"]]
        if named:
            tally.count("records: a replaced one is in the reply", any(named), new.title)
        for is_there in named:
            tally.count("records: each replaced one is in the reply", is_there, new.title)
    settle(cortex)

    linked = {(stored[id].id, stored[r["id"]].id) for r in records for id in r["supersedes"] + r["amends"]}
    conflicts = cortex.conflicts(limit=500).conflicts
    wrongly_marked = {pair.older.id for pair in conflicts if (pair.older.id, pair.newer.id) not in linked}
    for memory in stored.values():
        tally.count("records: not marked by a compatible one", memory.id not in wrongly_marked, memory.title)

    successors = {}
    for record in records:
        for id in record["supersedes"]:
            if id not in successors:
                successors[id] = record["id"]
                cortex.supersede(old=[stored[id].id], by=stored[record["id"]].id)
    for id, current in successors.items():
        while current in successors:
            current = successors[current]
        is_first = first_hit(cortex, stored[id].title) == stored[current].id
        tally.count("records: the current one is first for the old title", is_first, stored[id].title)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository")
    parser.add_argument("decisions", nargs="?")
    parser.add_argument("--misses", action="store_true", help="print what went wrong")
    options = parser.parse_args()
    tally = Tally(options.misses)
    with new_project() as cortex:
        fill(cortex, options.repository)
        print("conflicts among the filler:", cortex.conflicts().total)
        replay_pairs(cortex, tally)
    by_source = defaultdict(list)
    if options.decisions:
        with gzip.open(options.decisions, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                by_source[record["source"]].append(record)
    for records in by_source.values():
        with new_project() as cortex:
            replay_records(cortex, sorted(records, key=lambda record: record["order"]), tally)
    for measure, outcomes in sorted(tally.outcomes.items()):
        print(f"{measure}: {sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / len(outcomes):.1%}")


if __name__ == "__main__":
    main()
