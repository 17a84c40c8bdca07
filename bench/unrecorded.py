"""Does a question that is close to a project's subjects, but was never answered, get "nothing recorded"?

usage: python bench/unrecorded.py [--curl PROJECT] [--click PROJECT] [--misses]

It needs a running daemon whose projects hold the commits of curl/curl (those since 2022 will do) and
pallets/click. The questions in questions.jsonl are model-written and model-labelled. Each has the shas that
answer it, or none. Choose thresholds on the tuning half only.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from cortex_memory.client.api import Api

QUESTIONS = Path(__file__).with_name("questions.jsonl")


def outcomes(cortex, case):
    """Each measure that applies to this question, and whether it went right."""
    found = cortex.search(case["question"], limit=3)
    if not case["answers"]:
        yield "never recorded, and called weak", found.weak
    elif any(hit.key.startswith(tuple(case["answers"])) for hit in found.hits):
        yield "answered in the first three, and not called weak", not found.weak
        if not found.weak:
            yield "answered, and `ask` has no caveat", not cortex.ask(case["question"]).unmentioned


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--curl", metavar="PROJECT")
    parser.add_argument("--click", metavar="PROJECT")
    parser.add_argument("--misses", action="store_true", help="print the questions that went wrong")
    options = parser.parse_args()
    counts = defaultdict(list)
    for case in map(json.loads, QUESTIONS.read_text(encoding="utf-8").splitlines()):
        if project := getattr(options, case["repository"]):
            with Api(project) as cortex:
                for measure, is_right in outcomes(cortex, case):
                    counts[measure, case["half"]].append(is_right)
                    if options.misses and not is_right:
                        print(case["question"])
    for (measure, half), results in sorted(counts.items()):
        print(f"{measure} ({half}): {sum(results)} of {len(results)}")


if __name__ == "__main__":
    main()
