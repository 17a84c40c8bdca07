"""Cuts a recall suite down to its newest memories: slice.py SUITE.jsonl.gz COUNT SLICE.jsonl.gz

A question is kept if one of its answers is, or if it has none because it is off topic.
"""

import gzip
import json
import sys

source, count, target = sys.argv[1:]
with gzip.open(source, "rt", encoding="utf-8") as lines:
    rows = [json.loads(line) for line in lines]
stores = [number for number, row in enumerate(rows) if "store" in row]
rows = rows[stores[-int(count)] :]
kept = {row["store"]["sha"] for row in rows if "store" in row}
with gzip.open(target, "wt", encoding="utf-8") as out:
    for row in rows:
        if "store" in row or not row["gold"] or kept.intersection(row["gold"]):
            out.write(json.dumps(row) + "\n")
