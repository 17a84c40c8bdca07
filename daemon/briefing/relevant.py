"""The sections that come from search: what bears on a task, or on a prompt."""

import re
from collections.abc import Sequence

from cortex_memory.daemon.briefing.sections import Ask, Section
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.search.pipeline import search
from cortex_memory.daemon.search.ranking import EXACT
from cortex_memory.daemon.store import read
from cortex_memory.daemon.text.citations import is_merge, without_number
from cortex_memory.protocol.items import Item, Remark
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.search import Hit, SearchIn

SQL = load_queries(__name__)
HITS = 10
SHARE_OF_BEST = 0.7  # of the best score, which an imported hit needs to be in a briefing
LINKED_FROM = 3
SAME_WORDS = 0.85
TELLING_TITLE_WORDS = 5

PROMPT_HITS = 4
MOST_INJECTED = 2
INJECTED_COMMIT_BYTES = 200
INJECTED_NOTE_BYTES = 600
INJECTED_PATHS = 2

# A client sends these through the prompt hook, though nobody typed them.
_UNTYPED = re.compile(r"\s*<(?:task-notification|subagent_notification|local-command-|bash-std)")
# And it adds these to what was typed. The end of a long prompt has been cut off, perhaps with a closing tag.
_ADDED = re.compile(r"<(system-reminder|ide_\w+)>.*?(?:</\1>|\Z)", re.DOTALL)


async def relevant(ask: Ask) -> list[Section]:
    """The hits that look like answers, then what they link to. A budget is no reason to give more."""
    request = ask.request
    query = SearchIn(query=request.task, paths=request.paths, now=request.now, limit=HITS)
    found = await search(ask.services, ask.project, query)
    ask.notices.extend(found.notices)
    hits = [hit for hit in found.hits if hit.confidence != "weak"]
    # A commit that the task names by its sha outscores everything, and so is no measure for the others.
    best = max((hit.score for hit in hits if hit.score < EXACT), default=0)
    hits = [hit for hit in hits if hit.origin != "import" or hit.score >= SHARE_OF_BEST * best]
    memories = _worth_reading(await _in_full(ask, hits))
    if not memories:
        return [Section("Most relevant", [Remark(title="Nothing recorded bears on this task.")])]
    linked_from = [memory.id for memory in memories[:LINKED_FROM]]
    linked = await read.by_query(ask.db, SQL["linked"], ask.project.id, linked_from)
    return [Section("Most relevant", memories), Section("Linked to those", _worth_reading(memories + linked))]


async def for_prompt(ask: Ask) -> list[Section]:
    """Nobody asked, so only what search is sure of: mostly nothing, or one memory."""
    typed = _ADDED.sub(" ", ask.request.task)
    if _UNTYPED.match(typed) or len(typed.split()) < 2:
        return []
    found = await search(ask.services, ask.project, SearchIn(query=typed, limit=PROMPT_HITS))
    memories = _worth_reading(await _in_full(ask, [hit for hit in found.hits if hit.confidence == "sure"]))
    # What this conversation has said or recorded itself is no news to it.
    news = [memory for memory in memories if not memory.session or memory.session != ask.request.session]
    return [Section("May bear on this prompt", [_shortened(memory) for memory in news[:MOST_INJECTED]])]


async def _in_full(ask: Ask, hits: Sequence[Hit]) -> list[Item]:
    """A successor that was found by the old words still says what it replaces."""
    replaced = {hit.id: hit.replaces for hit in hits}
    memories = await read.by_ids(ask.db, ask.project.id, list(replaced))
    return [Item(**dict(memory), replaces=replaced[memory.id]) for memory in memories]


def _shortened(memory: Memory) -> Memory:
    """Enough to tell whether to open it."""
    room = INJECTED_COMMIT_BYTES if memory.kind == "change" else INJECTED_NOTE_BYTES
    paths = memory.paths if len(memory.paths) <= INJECTED_PATHS else []
    body = clip(" ".join(memory.body[: 2 * room].split()), room, " […]")
    return memory.model_copy(update={"body": body, "paths": paths})


def _worth_reading(memories: Sequence[Memory]) -> list[Memory]:
    """Without commits that explain nothing, and memories whose words are nearly those of a better one."""
    kept: list[tuple[Memory, set[str]]] = []
    explained = {without_number(memory.title) for memory in memories if memory.text}
    for memory in memories:
        words = set(re.findall(r"\w+", f"{memory.title} {memory.text}".lower()))
        is_repeat = any(len(words & other) > SAME_WORDS * len(words | other) for _, other in kept)
        # A pull request's merge often has the title of its commit, and none of the reasons.
        is_bare_twin = (
            memory.kind == "change" and not memory.text and without_number(memory.title) in explained
        )
        if not is_repeat and not is_bare_twin and not _explains_nothing(memory):
            kept.append((memory, words))
    return [memory for memory, _ in kept]


def _explains_nothing(memory: Memory) -> bool:
    """A merge, whose commits speak for themselves, or a bare "Update testing.py"."""
    if memory.kind != "change":
        return False
    if is_merge(memory.title):
        return not memory.decisions and not memory.risks
    return not memory.text.strip() and len(memory.title.split()) < TELLING_TITLE_WORDS
