"""What came from teammates and waits for a person here: rules, pins, and the losers of concurrent edits."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from asyncpg import Record as Row

from cortex_memory.daemon.features.sharing import capture, ledger
from cortex_memory.daemon.features.sharing.records import WORDS, History
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.store import merge, read
from cortex_memory.daemon.store.write import Write
from cortex_memory.protocol.errors import Conflict, Invalid, NotFound
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.sharing import Action, Offer, Offers, Unaccepted, UnacceptedIn

SQL = load_queries(__name__)


# Keeping the list


async def update(
    write: Write,
    memories: Sequence[tuple[History, Memory | None, Memory]],
    new: Collection[bytes],
    moved: Collection[str],
) -> None:
    """For memories whose records were just applied, each as it was before and as it is now.

    `moved` are those that are now about other lines or symbols.
    """
    opened: list[tuple[str, str, str, datetime]] = []  # these wait, whatever was decided earlier
    edits: list[tuple[str, str, str, datetime, bool]] = []
    withdrawn = []
    for history, before, after in memories:
        words, pin = history.ranked(WORDS)[-1], history.winner(("pinned", ""))
        if _enforces(after) and (_enforces(after) != _enforces(before) or after.id in moved):
            opened.append((after.id, "rule", words.by, words.at))
        if before and before.pinned and not after.pinned:
            opened.append((after.id, "pin", words.by, words.at))
        elif pin and (pin.id in new or not before):
            if pin.value and not after.pinned:
                opened.append((after.id, "pin", pin.by, pin.at))
            else:
                withdrawn.append(after.id)
        for loser in history.losers():
            is_settled = bool(history.value("settled", loser.edit_name))
            edits.append((after.id, loser.edit_name, loser.by, loser.at, is_settled))

    db, project_id = write.db, write.project.id
    await db.execute(SQL["withdraw"], project_id, [after.id for _, _, after in memories], withdrawn)
    if opened:
        await db.execute(SQL["open"], project_id, *zip(*opened, strict=True))
    if edits:
        await db.execute(SQL["note_edits"], project_id, *zip(*edits, strict=True))


def _enforces(memory: Memory | None) -> tuple[Any, ...]:
    """What in a memory can make `cortex check --strict` fail. If that changes, it must be accepted again."""
    if not memory or memory.retired or memory.origin == "import":
        return ()
    if memory.kind == "change":
        return memory.risks, bool(memory.body)
    if memory.kind == "knowledge":
        return memory.category, memory.paths
    if memory.forbid:
        return memory.forbid, memory.paths, memory.status
    return ()


# Reading and deciding


async def waiting(db: Db, project_id: int, limit: int = 50) -> Offers:
    """Newest first. A teammate's risks are hints until accepted too, but they are too many to list."""
    rows = await db.fetch(SQL["waiting"], project_id, limit)
    return Offers(offers=await _offers(db, project_id, rows), total=rows[0]["total"] if rows else 0)


async def unaccepted(db: Db, project_id: int, ask: UnacceptedIn) -> Unaccepted:
    [row] = await db.fetch(SQL["unaccepted"], project_id, ask.memories, ask.commits)
    return Unaccepted(**row)


async def decide(write: Write, id: str, action: Action) -> Offer:
    row = await _find(write, id, action)
    found = await _offers(write.db, write.project.id, [row])
    if not found:
        raise NotFound(f"The other wording of {row['memory_id']} is not here yet. Run `cortex sync`.")
    [offer] = found
    accepted = {"accept": True, "dismiss": False, "undo": None}[action]
    memory = await read.get(write.db, write.project.id, offer.memory.id)
    if bool(accepted) != bool(offer.accepted):
        if offer.type == "pin":
            await _pin(write, memory, bool(accepted))
        elif offer.other:
            await _reword(write, memory, offer.other, bool(accepted))
    rows = await write.db.fetch(SQL["decide"], write.project.id, memory.id, row["type"], accepted)
    write.log("decided", memory.id, f"{action} the {offer.type} from {offer.by}")
    return (await _offers(write.db, write.project.id, rows))[0]


async def _find(write: Write, id: str, action: Action) -> Row:
    ref, _, type = id.strip("[] ").partition("/")
    memory = await read.get(write.db, write.project.id, ref)
    rows = await write.db.fetch(SQL["of_memory"], write.project.id, memory.id)
    if type:
        rows = [row for row in rows if row["type"] == type]
    else:
        rows = [row for row in rows if (row["accepted"] is not None) == (action == "undo")] or rows
        # Only a decision's rule is in the inbox, so that of another memory is not what is meant.
        rows = [row for row in rows if row["type"] != "rule" or memory.forbid] or rows
    if not rows:
        raise NotFound(f"Nothing of that name has come from a teammate for {memory.id}. See `cortex inbox`.")
    if len(rows) > 1:
        names = " or ".join(f"{memory.id}/{row['type']}" for row in rows)
        raise Invalid(f"There are several for {memory.id}. Name one: {names}.")
    return rows[0]


async def _pin(write: Write, memory: Memory, pinned: bool) -> None:
    """This answers a teammate's pin. It is no pin of our own, so it is not sent."""
    await write.amend(memory, "pinned" if pinned else "unpinned", pinned=pinned)
    [local] = await capture.load(write, [memory.id])
    await capture.mark_part_synced(write, local, ("pinned", ""))


async def _reword(write: Write, memory: Memory, other: Memory, accepted: bool) -> None:
    """Use the wording that lost, or go back to the one before."""
    if accepted:
        wording = merge.wording(other)
    elif merge.wording(memory) == merge.wording(other):
        earlier = (await read.revisions(write.db, write.project.id, memory.id))[0]
        wording = earlier.model_dump(include={"title", "body", "fields", "paths", "tags"})
    else:
        raise Conflict(f"{memory.id} was edited again since. Correct it with `cortex edit {memory.id}`.")
    fields = wording.pop("fields")
    checked = Memory.model_validate(dict(memory) | wording | fields)  # a revision has its dates as text
    await write.amend(memory, "edited", **{name: getattr(checked, name) for name in [*wording, *fields]})
    # The person chose between two wordings, which is not yet to accept a rule in one of them.
    if accepted and _enforces(checked) and _enforces(checked) != _enforces(memory):
        await write.db.execute(
            SQL["open"], write.project.id, [memory.id], ["rule"], [other.author], [other.updated_at]
        )


async def _offers(db: Db, project_id: int, rows: Sequence[Row]) -> list[Offer]:
    memories = await read.by_ids(db, project_id, [row["memory_id"] for row in rows])
    items = {item.id: item for item in await read.items(db, project_id, memories)}
    edited = {row["memory_id"] for row in rows if row["type"].startswith("edit")}
    histories = await ledger.histories(db, project_id, edited)
    found = []
    for row in rows:
        id, type = row["memory_id"], row["type"].partition("-")[0]
        wordings = {record.edit_name: record for record in histories[id].ranked(WORDS)}
        if id not in items or (type == "edit" and row["type"] not in wordings):
            continue
        offer = Offer(
            id=f"{id}/{row['type']}",
            type=type,
            memory=items[id],
            by=row["author"],
            at=row["at"],
            accepted=row["accepted"],
        )
        if type == "edit":
            from_git = {"sha": items[id].sha, "git_note": items[id].git_note}
            offer.other = wordings[row["type"]].words.model_copy(update=from_git)
        found.append(offer)
    return found
