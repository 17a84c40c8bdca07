"""Sharing through git. A client fetches and pushes the ref; these routes make and merge its records."""

from typing import Annotated

from fastapi import Query

from cortex_memory.daemon.api.access import Reading, Writing, project_router
from cortex_memory.daemon.features.sharing import exchange, offers
from cortex_memory.protocol.sharing import (
    ArrivalsIn,
    Arrived,
    DecideIn,
    Offer,
    Offers,
    Outgoing,
    OutgoingIn,
    Unaccepted,
    UnacceptedIn,
)

router = project_router("sharing")


@router.post("/sharing/outgoing", include_in_schema=False)
async def outgoing(writer: Writing, ask: OutgoingIn) -> Outgoing:
    return await exchange.outgoing(writer.services, writer.project_name, writer.caller.name, ask)


@router.post("/sharing/arrivals", include_in_schema=False)
async def receive(writer: Writing, ask: ArrivalsIn) -> Arrived:
    return await exchange.receive(writer.services, writer.project_name, writer.caller.name, ask)


@router.post("/sharing/again", status_code=204, include_in_schema=False)
async def send_again(writer: Writing) -> None:
    async with writer.begin() as write:
        await exchange.send_again(write)


@router.post("/sharing/unaccepted", include_in_schema=False)
async def unaccepted(reader: Reading, ask: UnacceptedIn) -> Unaccepted:
    return await offers.unaccepted(reader.db, reader.project.id, ask)


@router.get("/offers")
async def list_offers(reader: Reading, limit: Annotated[int, Query(ge=1, le=500)] = 50) -> Offers:
    """The rules, pins and concurrent edits from teammates that wait for a person, newest first."""
    return await offers.waiting(reader.db, reader.project.id, limit)


@router.post("/offers")
async def decide_offer(writer: Writing, ask: DecideIn) -> Offer:
    """Accept or dismiss one, or undo that."""
    async with writer.begin() as write:
        return await offers.decide(write, ask.id, ask.action)
