from cortex_memory.cli.output import Json, show, warn
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.evaluation import Evaluation

GROUP = "Find"


def command(as_json: Json = False) -> None:
    """Measure search on this repository: can it find the commit that each follow-up cites?"""
    with Workspace.open() as workspace:
        if workspace.client.status().pending:
            warn(["Indexing or tuning is still running, so these figures will change."])
        reply = workspace.client.request("GET", "/eval", timeout=None)
    result = Evaluation.model_validate_json(reply.content)
    show(result, as_json, _table(result))


def _table(result: Evaluation) -> str:
    if not result.methods:
        return "Nothing to measure: no stored commit cites an earlier one. `cortex import git` adds history."
    rows = [
        f"{method.name:<18}{method.mrr:>8.3f}{method.r1:>8.3f}{method.r10:>8.3f}" for method in result.methods
    ]
    return "\n".join(
        [
            f"{result.questions:,} commits that cite an earlier one, each asked without its citation.\n",
            f"{'':<18}{'MRR@10':>8}{'R@1':>8}{'R@10':>8}",
            *rows,
            "\nSearch uses the tuned weights, which were fitted on earlier commits only."
            if result.weights
            else "\nSearch uses the default weights: there are too few labels, or no fit has beaten them.",
        ]
    )
