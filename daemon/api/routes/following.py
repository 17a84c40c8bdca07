"""Following the code. Git runs on the client's side, which reports here what it found."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features import claims, documents, trails
from cortex_memory.daemon.features.coverage import coverage as count_coverage
from cortex_memory.daemon.features.files import Files
from cortex_memory.protocol.documents import ReadFiles, StoredFiles
from cortex_memory.protocol.trails import (
    Cautions,
    CautionsIn,
    ClaimIn,
    Claims,
    CommitsIn,
    CommitsOut,
    Coverage,
    CoverageIn,
    DocumentsIn,
    FollowIn,
    Trails,
    TrailsIn,
)

router = project_router("following the code")


@router.post("/commits/unknown")
async def unknown_commits(reader: Reading, ask: CommitsIn) -> CommitsOut:
    """Which of these commits no memory stands for yet."""
    return CommitsOut(commits=await trails.unknown(reader.db, reader.project.id, ask.commits))


@router.post("/trails")
async def find_trails(reader: Reading, ask: TrailsIn) -> Trails:
    """Memories with the commits, patch ids and symbols that they are anchored to."""
    return await trails.find(reader.db, reader.project.id, ask)


@router.post("/follow", status_code=204)
async def follow(writer: Writing, news: FollowIn) -> None:
    """Record rewritten commits, renamed files and reverts. Safe to repeat."""
    async with writer.begin() as write:
        await trails.follow(write, news)


@router.post("/cautions")
async def find_cautions(reader: Reading, ask: CautionsIn) -> Cautions:
    """The live decisions, risks and failed attempts that bear on some files."""
    return await (await Files.find(reader.db, reader.project.id, ask.paths)).cautions()


@router.get("/documents")
async def stored_documents(reader: Reading) -> StoredFiles:
    """The documents that were imported, and which version of each."""
    return await documents.stored(reader.db, reader.project.id)


@router.post("/documents/read", status_code=204)
async def follow_documents(writer: Writing, news: ReadFiles) -> None:
    """After an import of documents, supersede the memories whose text has left them."""
    async with writer.begin() as write:
        await documents.follow_files(write, news)


@router.post("/documents", status_code=204)
async def reconcile_documents(writer: Writing, news: DocumentsIn) -> None:
    """The same, as clients of Cortex 0.1.0 send it."""
    async with writer.begin() as write:
        await documents.reconcile(write, news)


@router.post("/claims")
async def claim_files(writer: Writing, claim: ClaimIn) -> Claims:
    """Say which files you are working on. The reply has the claims of others on the same files."""
    async with writer.begin() as write:
        await claims.record(write.db, write.project.id, claim, write.now)
        return Claims(
            claims=await claims.held(write.db, write.project.id, claim.paths, write.now, claim.holder)
        )


@router.get("/claims")
async def list_claims(reader: Reading) -> Claims:
    """The claims in force, newest first."""
    return Claims(claims=await claims.held(reader.db, reader.project.id, [], datetime.now(UTC), None))


@router.get("/coverage")
async def coverage(reader: Reading, ask: Annotated[CoverageIn, Query()]) -> Coverage:
    """For each of today's files, under all its names: its changes, reasons, guarded fixes and rules."""
    return await count_coverage(reader.db, reader.project.id, ask)
