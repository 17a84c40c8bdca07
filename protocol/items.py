"""Items: memories as they are shown, on every surface, with the marks that say whether they still hold."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, computed_field

from cortex_memory.protocol.memories import Memory, Rival, own
from cortex_memory.protocol.wire import Reply

Label = Literal["current", "changed", "other-branch", "reverted", "gone"]
Point = Literal["decided", "risk", "outcome"]
OUTDATED = "possibly_outdated"


class Marks(Reply):
    """The daemon attaches the marks that the store knows. A client adds those of its checkout."""

    outdated_by: str | None = own("The id of a newer memory that is in open conflict with this one.")
    outdated_by_title: str | None = own()
    replaces: list[Rival] | None = own("On a hit: the superseded memories that the query also fits.")
    reverted_by: str | None = own("The sha of the commit that reverted it, and was not reverted in turn.")
    revert_reason: str | None = own()
    overdue: bool | None = own()
    upcoming: bool | None = own("A fact that is dated ahead, and so is not yet true.")
    personal: bool | None = own("It comes from the user's own scope.")
    checkout: Label | None = Field(default=None, description="Null where no checkout was looked at.")
    checkout_detail: str | None = Field(default=None, description="Which branch, or by which commit and why.")
    place: str | None = own("Where its lines are in the checkout, as FILE:FIRST-LAST.")
    checkout_commit: str | None = Field(default=None, description="What changed, reverted or removed it.")


class Item(Marks, Memory):
    section: str | None = own("In a briefing, the heading that it stands under.")
    point: Point | None = own("The part of the memory that it is listed for.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> str:
        return OUTDATED if self.outdated_by else super().status


class Remark(Reply):
    """A line of a briefing that is no memory, such as a warning that someone else is at a file."""

    id: None = None
    kind: Literal["remark"] = "remark"
    title: str
    at: datetime | None = Field(default=None, description="When what it tells of happened.")
    section: str | None = None
    # By these a checkout can tell that a warning is out of date.
    about: str | None = own("The id of a change on another branch.")
    worktree: str | None = own()
    machine: str | None = own()


Entry = Annotated[Item | Remark, Field(discriminator="kind")]


class Items(Reply):
    memories: list[Item]
    next: str | None = Field(default=None, description="Pass it as `before` for the next page.")
