"""Tidying that cites its sources and rewrites nothing. It runs when asked, and once a project is idle."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice

from cortex_memory.daemon import jobs
from cortex_memory.daemon.memory import merge, read
from cortex_memory.daemon.memory.save import save_all
from cortex_memory.daemon.memory.write import Step, Write, writing
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.projects import Project
from cortex_memory.daemon.services import Services
from cortex_memory.daemon.upkeep import links
from cortex_memory.daemon.upkeep.recurring import Recurrence, recurring_fixes, repeats
from cortex_memory.daemon.upkeep.rules import stated_rules
from cortex_memory.protocol import render
from cortex_memory.protocol.curation import Finding, ReflectIn, Reflection
from cortex_memory.protocol.drafts import KnowledgeIn
from cortex_memory.protocol.memories import Memory

SQL = load_queries(__name__)
AGENT = "cortex-reflect"
FADED_AFTER = timedelta(days=365)
MOST_OPEN_PROPOSALS = 5
MOST_CITED = 20
MOST_LINKS = 200
_NEWEST = "m.kind = ANY($2) AND m.retired IS NULL ORDER BY m.at DESC, m.id LIMIT 2000"


async def when_idle(services: Services, job: jobs.Job) -> bool:
    await reflect(services, job.project, AGENT, ReflectIn())
    return False


async def reflect(services: Services, project: Project, actor: str, ask: ReflectIn) -> Reflection:
    if not project.id:
        return Reflection(dry_run=ask.dry_run, findings=[])
    notes = await read.select(services.pool, project.id, _NEWEST, ["decision", "knowledge"])
    changes = await read.select(services.pool, project.id, _NEWEST, ["change"])
    cited = {row["target"] for row in await services.pool.fetch(SQL["cited"], project.id, AGENT)}
    groups = await asyncio.to_thread(repeats, notes)
    recurrences = await asyncio.to_thread(lambda: list(islice(recurring_fixes(changes, cited), 100)))
    episodes = await read.select(services.pool, project.id, _NEWEST, ["episode"])
    candidates = await asyncio.to_thread(
        lambda: [(rule, [episode.id]) for episode in episodes for rule in stated_rules(episode, AGENT)]
    )
    candidates += [(_pattern(found), [fix.id for fix in found.fixes]) for found in recurrences]
    async with writing(services, project.name, actor, dry_run=ask.dry_run) as write:
        if write.project.epoch != project.epoch:  # what was read may have been purged since
            groups, candidates = [], []
        findings = [
            *await _group(write, groups),
            *await _propose(write, candidates),
            *await _link_used_together(write),
            *await _archive(write, (ask.now or write.now) - FADED_AFTER),
        ]
        if services.settings.llm_url:
            write.jobs.add("extract")
    if ask.dry_run:
        findings = [finding.model_copy(update={"id": None}) for finding in findings]
    return Reflection(dry_run=ask.dry_run, findings=findings)


async def _group(write: Write, groups: Sequence[Sequence[Memory]]) -> list[Finding]:
    """Each repeat is linked to the first of its group."""
    pairs = [(repeat.id, first.id) for first, *rest in groups for repeat in rest]
    new = {source for source, _ in await links.relate_strangers(write, "relates", pairs, MOST_LINKS)}
    return [
        Finding(action="grouped", title=render.one_line(group[0].title), sources=[note.id for note in group])
        for group in groups
        if any(note.id in new for note in group)
    ]


async def _propose(write: Write, candidates: Sequence[tuple[KnowledgeIn, list[str]]]) -> list[Finding]:
    """Each draft comes with the ids that it cites. A dismissed one keeps its key, and so stays away."""
    made = await read.select(write.db, write.project.id, "m.kind = 'knowledge' AND m.agent = $2", AGENT)
    keys: set[str | None] = {note.key for note in made}
    waiting = Counter(note.category for note in made if note.retired == "proposed")
    findings: list[Finding] = []
    for draft, sources in candidates:
        if waiting[draft.category] >= MOST_OPEN_PROPOSALS or draft.key in keys:
            continue
        [note] = await save_all(write, [draft])
        if isinstance(note, Memory):
            note = await write.amend(note, "proposed", retired="proposed")
            await links.relate(write, note, "derived_from", sources)
            findings.append(Finding(action="proposed", title=note.title, sources=sources, id=note.id))
            keys.add(note.key)
            waiting[draft.category] += 1
    return findings


def _pattern(recurrence: Recurrence) -> KnowledgeIn:
    fixes = recurrence.fixes[:MOST_CITED]
    quotes = [
        f"- [{fix.id}] {render.one_line(fix.title)}" + f": {render.one_line(fix.body)}" * bool(fix.body)
        for fix in fixes
    ]
    paths = Counter(path for fix in fixes for path in fix.paths)
    return KnowledgeIn(
        key=f"recurring-fix:{recurrence.key}"[:200],
        title=f"Recurring fix: {recurrence.phrase}",
        body="\n".join([f"Fixed {len(recurrence.fixes)} times, so check for it in new code.", *quotes]),
        category="pattern",
        paths=[path for path, count in paths.most_common(5) if count > 1],
        agent=AGENT,
    )


async def _link_used_together(write: Write) -> list[Finding]:
    pairs = [(row["one"], row["other"]) for row in await write.db.fetch(SQL["together"], write.project.id)]
    linked = await links.relate_strangers(write, "relates", pairs, MOST_LINKS)
    return [Finding(action="linked", title="Used together", sources=list(pair)) for pair in linked]


async def _archive(write: Write, before: datetime) -> list[Finding]:
    faded = await read.select(write.db, write.project.id, SQL["faded"], before)
    await write.apply(
        [Step(m, merge.amended(m, {"retired": "archived"}, write.now), "archived") for m in faded]
    )
    title = f"Episodes that nobody has used since {before:%Y-%m-%d}"
    return (
        [Finding(action="archived", title=title, sources=[episode.id for episode in faded])] if faded else []
    )
