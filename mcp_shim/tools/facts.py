"""Facts over time, and answers with citations."""

from typing import Annotated

from cortex_memory.mcp_shim.call import Call
from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol.render import answers, upkeep
from cortex_memory.protocol.wire import end_of


def add_fact(
    call: Call,
    subject: Annotated[str, "Such as billing-api"],
    predicate: Annotated[str, "Such as 'runs on'; reuse the words of earlier facts"],
    object: Annotated[str, "Such as Python 3.12"],
    at: Annotated[str | None, "When it became true, as an ISO date; now if left out"] = None,
    many: Annotated[bool, "Other objects may hold at the same time"] = False,
    ended: Annotated[bool, "This has stopped being true"] = False,
) -> str:
    """Record something that can change over time. It ends the earlier fact with the same subject and
    predicate, which stays as history. Write in English."""
    return call.write(
        "fact", subject=subject, predicate=predicate, object=object, at=at, many=many, ended=ended
    )


def ask(
    call: Call,
    question: str,
    as_of: Annotated[str | None, "An ISO date or time, to answer from what held then"] = None,
) -> str:
    """The current facts and the best passages that answer a question, quoted with their ids."""
    return answers.answer(call.client.ask(question, as_of=end_of(as_of), phrase=False))


def get_timeline(call: Call, entity: str) -> str:
    """What has been true of an entity, and when, oldest first."""
    return answers.timeline(call.client.timeline(entity, limit=60))


def merge_entities(
    call: Call, first: str, second: str, action: Annotated[str, "accept, dismiss or undo"] = "accept"
) -> str:
    """Say that two names are one entity, so that their facts share a history. It can be undone."""
    return upkeep.merged(call.client.decide_merge(first, second, action))


TOOLS = [Tool(add_fact, writes=True), Tool(ask), Tool(get_timeline), Tool(merge_entities, writes=True)]
