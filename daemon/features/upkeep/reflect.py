"""Tidying that cites its sources and rewrites nothing. It runs when asked, and once a project is idle."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from cortex_memory.daemon.features.facts import extraction
from cortex_memory.daemon.features.upkeep import links
from cortex_memory.daemon.features.upkeep.recurring import Recurrence, recurring_fixes, repeats, stated_rules
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import jobs, merge, read
from cortex_memory.daemon.store.filters import Filter
from cortex_memory.daemon.store.projects import Project
from cortex_memory.daemon.store.save import save_all
from cortex_memory.daemon.store.services import Services
from cortex_memory.daemon.store.write import Step, Write, writing
from cortex_memory.protocol.curation import ReflectIn, Reflection, Tidying
from cortex_memory.protocol.drafts import KnowledgeIn
from cortex_memory.protocol.memories import WRITTEN, Memory
from cortex_memory.protocol.render.text import one_line

SQL = load_queries(__name__)
AGENT = "cortex-reflect"
FADED_AFTER = timedelta(days=365)
MOST_OPEN_PROPOSALS = 5
MOST_CITED = 20
MOST_ARCHIVED = 1000
MOST_READ = 2000  # of each kind


async def when_idle(services: Services, job: jobs.Job) -> bool:
    await reflect(services, job.project, AGENT, ReflectIn())
    return False


async def reflect(services: Services, project: Project, actor: str, ask: ReflectIn) -> Reflection:
    if not project.id:
        return Reflection(dry_run=ask.dry_run, findings=[])
    notes = await _newest(services, project, Filter(kinds=["decision", "knowledge"]))
    # What commit subjects share is a topic or a habit, such as "Merge branch", and not a cause.
    changes = await _newest(services, project, Filter(kinds=["change"], origins=WRITTEN))
    cited = {row["target"] for row in await services.pool.fetch(SQL["cited"], project.id, AGENT)}
    groups = await asyncio.to_thread(repeats, notes)
    recurrences = await asyncio.to_thread(lambda: list(recurring_fixes(changes, cited)))
    episodes = await _newest(services, project, Filter(kinds=["episode"]))
    candidates = await asyncio.to_thread(
        lambda: [(rule, [episode.id]) for episode in episodes for rule in stated_rules(episode, AGENT)]
    )
    candidates += [(_pattern(found), [fix.id for fix in found.fixes]) for found in recurrences]
    notices = []
    for name, found in (("notes", notes), ("changes", changes), ("episodes", episodes)):
        if len(found) == MOST_READ:
            notices.append(f"Only the newest {MOST_READ:,} {name} were read.")
    async with writing(services, project.name, actor, dry_run=ask.dry_run) as write:
        if write.project.epoch != project.epoch:  # what was read may have been purged since
            groups, candidates = [], []
        findings = [
            *await _group(write, groups),
            *await _propose(write, candidates, notices),
            *await _link_used_together(write),
            *await _archive(write, (ask.now or write.now) - FADED_AFTER),
        ]
        if services.settings.llm_url:
            write.jobs.add("extract")
            if actor != AGENT:  # someone asked, perhaps after mending the model
                await extraction.retry_now(write)
    if ask.dry_run:
        findings = [finding.model_copy(update={"id": None}) for finding in findings]
    return Reflection(dry_run=ask.dry_run, findings=findings, notices=notices)


async def _newest(services: Services, project: Project, which: Filter) -> list[Memory]:
    return await read.find(services.pool, project.id, replace(which, live=True), limit=MOST_READ)


async def _group(write: Write, groups: Sequence[Sequence[Memory]]) -> list[Tidying]:
    """Each repeat is linked to the first of its group."""
    pairs = [(repeat.id, first.id) for first, *rest in groups for repeat in rest]
    new = {source for source, _ in await links.relate_strangers(write, "relates", pairs)}
    return [
        Tidying(action="grouped", title=one_line(group[0].title), sources=[note.id for note in group])
        for group in groups
        if any(note.id in new for note in group)
    ]


async def _propose(
    write: Write, candidates: Sequence[tuple[KnowledgeIn, list[str]]], notices: list[str]
) -> list[Tidying]:
    """Each draft comes with the ids that it cites. A dismissed one keeps its key, and so stays away."""
    made = await read.find(write.db, write.project.id, Filter(kinds=["knowledge"], agent=AGENT))
    keys: set[str | None] = {note.key for note in made}
    waiting = Counter(note.category for note in made if note.retired == "proposed")
    findings: list[Tidying] = []
    held_back = set()
    for draft, sources in candidates:
        if draft.key in keys:
            continue
        if waiting[draft.category] >= MOST_OPEN_PROPOSALS:
            held_back.add(draft.key)
            continue
        [note] = await save_all(write, [draft])
        if isinstance(note, Memory):
            note = await write.amend(note, "proposed", retired="proposed")
            await links.relate(write, note, "derived_from", sources)
            findings.append(Tidying(action="proposed", title=note.title, sources=sources, id=note.id))
            keys.add(note.key)
            waiting[draft.category] += 1
    if held_back:
        notices.append(f"Further proposals wait until you have decided the open ones: {len(held_back):,}.")
    return findings


def _pattern(recurrence: Recurrence) -> KnowledgeIn:
    fixes = recurrence.fixes[:MOST_CITED]
    quotes = [f"- [{fix.id}] {one_line(fix.title)}: {one_line(fix.body)}".removesuffix(": ") for fix in fixes]
    paths = Counter(path for fix in fixes for path in fix.paths)
    return KnowledgeIn(
        key=f"recurring-fix:{recurrence.key}"[:200],
        title=f"Recurring fix: {recurrence.phrase}",
        body="\n".join([f"Fixed {len(recurrence.fixes)} times, so check for it in new code.", *quotes]),
        category="pattern",
        paths=[path for path, count in paths.most_common(5) if count > 1],
        agent=AGENT,
    )


async def _link_used_together(write: Write) -> list[Tidying]:
    pairs = [(row["one"], row["other"]) for row in await write.db.fetch(SQL["together"], write.project.id)]
    linked = await links.relate_strangers(write, "relates", pairs)
    return [Tidying(action="linked", title="Used together", sources=list(pair)) for pair in linked]


async def _archive(write: Write, before: datetime) -> list[Tidying]:
    faded = await read.by_query(write.db, SQL["faded"], write.project.id, before, MOST_ARCHIVED)
    if not faded:
        return []
    await write.apply(
        [Step(m, merge.amended(m, {"retired": "archived"}, write.now), "archived") for m in faded]
    )
    title = f"Episodes that nobody has used since {before:%Y-%m-%d}"
    if len(faded) == MOST_ARCHIVED:
        title += ". The next run archives any others"
    return [Tidying(action="archived", title=title, sources=[episode.id for episode in faded])]
