import hashlib
import json
from datetime import UTC, datetime, timedelta

import numpy as np

from cortex_memory.daemon.search import fitting
from cortex_memory.daemon.search.ranking import DEFAULT_WEIGHTS
from cortex_memory.daemon.text.citations import citations, uncited
from tests.daemons import settle


def sha(n):
    return hashlib.sha1(str(n).encode()).hexdigest()


def history(cortex, start, stop):
    """Every commit follows up the one before it, but is worded like a much older one."""
    lines = [
        {
            "kind": "change",
            "repository": "r",
            "sha": sha(n),
            "what": f"adjust topic{n % 17}",
            "why": f"Follow-up to {sha(n - 1)[:10]}",
            "files": ["main.c"],
            "at": (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(n)).isoformat(),
        }
        for n in range(start, stop)
    ]
    cortex.import_lines("\n".join(map(json.dumps, lines)).encode())
    settle(cortex)


def test_a_project_tunes_itself_once_it_has_labels(daemon, cortex, cli):
    def tuned_on():
        query = "SELECT tuned_on FROM recall_state JOIN projects USING (project_id) WHERE name = $1"
        return daemon.sql(query, cortex.project)[0][0]

    assert "Nothing to measure" in cli("eval").stdout
    history(cortex, 0, 30)
    assert "uses the default weights" in cli("eval").stdout
    history(cortex, 30, 100)
    result = json.loads(cli("eval", "--json").stdout)
    mrr = {method["name"]: method["mrr"] for method in result["methods"]}
    assert (result["labels"], result["questions"]) == (99, 25)
    assert mrr["git log -- paths"] == 1
    assert mrr["Cortex, tuned"] > mrr["Cortex, default"] + 0.3
    assert cortex.search("adjust topic3", paths=["main.c"], now="2020-04-10T00:00:00Z").hits[0].sha == sha(99)
    history(cortex, 100, 119)
    assert tuned_on() == 100
    history(cortex, 119, 120)
    assert tuned_on() == 120


def test_weights_that_lose_on_later_labels_are_not_adopted():
    def example(answer):
        signals = dict.fromkeys(DEFAULT_WEIGHTS, np.zeros(2))
        return fitting.Example(
            signals | {"keywords": np.eye(2)[0], "age": np.eye(2)[1]}, np.arange(2) == answer
        )

    assert fitting.tune([example(1)] * 100)["age"] > DEFAULT_WEIGHTS["age"]
    assert fitting.tune([example(1)] * 75 + [example(0)] * 25) is None


def test_a_question_does_not_give_its_answer_away():
    title, text = (
        "Fix the leak (#31)",
        "Since 1a2b3c4d the pool keeps every socket open.\n\nFollow-up to 9f8e7d6c #12",
    )
    assert citations(title, text) == ["1a2b3c4d", "9f8e7d6c", "#12"]
    assert uncited(title, text) == "Fix the leak Since the pool keeps every socket open."
