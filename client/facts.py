"""Answers, timelines and merges: the calls, and their replies as text."""

from datetime import datetime
from typing import Any

from cortex_memory.client.api import Cortex, parse
from cortex_memory.protocol import render
from cortex_memory.protocol.facts import Answer, AskIn, Citation, MergeIn, Merges, Timeline
from cortex_memory.protocol.memories import Memory

_DONE = {"accept": "are one entity", "dismiss": "are kept apart", "undo": "are as they were before"}


def ask(client: Cortex, question: str, **options: Any) -> Answer:
    return client.post(
        "/ask", parse(AskIn, query=question, now=datetime.now().astimezone(), **options), Answer
    )


def answer_text(answer: Answer) -> str:
    quotes = [f"[{number}] {_cited(citation)}" for number, citation in enumerate(answer.citations, 1)]
    phrased = [f"{render.one_line(answer.phrased, 2400)} (worded by a model)\n"] if answer.phrased else []
    lacking = render.one_line(" ".join(answer.unmentioned))
    doubt = [f'The answer may not be recorded: no close match mentions "{lacking}".'] if lacking else []
    return "\n".join([*doubt, *phrased, *(quotes or ["Nothing recorded answers this."]), *answer.notices])


def _cited(citation: Citation) -> str:
    source = [citation.id, citation.kind, citation.standing]
    source += ["personal"] * citation.personal + ["model-written"] * (citation.origin == "model")
    return f"{citation.quote} ({', '.join(source)})"


def timeline_text(timeline: Timeline) -> str:
    name = render.one_line(timeline.entity)
    if not timeline.memories:
        return f"Nothing is recorded about {name}. `cortex entities list` shows the known names."
    also = f" (also {render.one_line(', '.join(timeline.aliases), 400)})" if timeline.aliases else ""
    older = ["Older entries are left out."] * timeline.more
    return "\n".join([name + also, *older, *map(_period, timeline.memories)])


def _period(memory: Memory) -> str:
    end = f"{memory.valid_to.astimezone():%Y-%m-%d}" if memory.valid_to else memory.retired or "now"
    source = memory.id + ", model-written" * (memory.origin == "model")
    return f"{memory.at.astimezone():%Y-%m-%d} to {end:<10}  {render.one_line(memory.title)} [{source}]"


def decide_merge(client: Cortex, first: str, second: str, action: str) -> str:
    ask = parse(MergeIn, first=first, second=second, action=action)
    client.post("/merges", ask, Merges)
    return render.printable(f"{ask.first} and {ask.second} {_DONE[ask.action]}.")


def merges_text(found: Merges) -> str:
    lines = (f"{m.status:<9}  {render.one_line(m.first)} = {render.one_line(m.second)}" for m in found.merges)
    return "\n".join(lines) or "No merge is proposed, and none was made."
