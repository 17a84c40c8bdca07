"""How well search does on a project's own history."""

from pydantic import Field

from cortex_memory.protocol.wire import Reply


class Method(Reply):
    name: str
    mrr: float = Field(description="Mean reciprocal rank of the answer, within the first ten.")
    r1: float = Field(description="The share of questions answered by the first hit.")
    r10: float = Field(description="The share answered within the first ten.")


class Evaluation(Reply):
    labels: int = Field(description="Commits that cite an earlier one; at most the latest thousand.")
    questions: int = Field(description="How many of them were asked. Tuning fits only the earlier ones.")
    methods: list[Method]
    weights: dict[str, float] | None = Field(description="Null while the project keeps the defaults.")


class Reindexed(Reply):
    memories: int
