"""The guard. A client reads git and judges an edit; these routes keep and give what it judges by."""

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features.guard import evidence, findings, history, raised, ties, worth
from cortex_memory.protocol.guard import (
    Culprits,
    Evidence,
    EvidenceIn,
    Findings,
    FindingsIn,
    Fingerprinted,
    FootprintsIn,
    LossesIn,
    Marked,
    Stats,
    Ties,
    TiesIn,
    WrongIn,
)
from cortex_memory.protocol.trails import CommitsIn
from cortex_memory.protocol.wire import Instant

router = project_router("the guard")


@router.post("/guard/fingerprinted", include_in_schema=False)
async def fingerprinted(reader: Reading, ask: CommitsIn) -> Fingerprinted:
    return await history.progress(reader.db, reader.project.id, ask.commits)


@router.post("/guard/footprints", status_code=204, include_in_schema=False)
async def store_footprints(writer: Writing, news: FootprintsIn) -> None:
    async with writer.begin() as write:
        await history.store(write, news)


@router.post("/guard/evidence", include_in_schema=False)
async def gather_evidence(reader: Reading, ask: EvidenceIn) -> Evidence:
    return await evidence.gather(reader.db, reader.project.id, ask)


@router.post("/guard/findings", include_in_schema=False)
async def word_findings(reader: Reading, ask: FindingsIn) -> Findings:
    found = await findings.worded(reader.db, reader.project.id, ask.spotted)
    hints = await findings.missing_companions(reader.db, reader.project.id, ask.changed)
    return Findings(findings=found + hints)


@router.post("/guard/ties", include_in_schema=False)
async def find_ties(reader: Reading, ask: TiesIn) -> Ties:
    return await ties.of(reader.db, reader.project.id, ask.ids, ask.only)


@router.post("/guard/culprits", include_in_schema=False)
async def find_culprits(reader: Reading, ask: LossesIn) -> Culprits:
    return await history.culprits(reader.db, reader.project.id, ask.losses)


@router.get("/stats")
async def stats(reader: Reading, since: Instant | None = None) -> Stats:
    """What hooks have cost, by moment, and what became of the guard's findings."""
    return await raised.stats(reader.db, reader.project.id, since)


@router.post("/findings/wrong")
async def mark_finding(writer: Writing, ask: WrongIn) -> Marked:
    """Say that a finding which a hook raised is wrong, so that it is not raised again, or take that back."""
    async with writer.begin() as write:
        await worth.mark_wrong(write, ask)
    return Marked(wrong=ask.wrong)
