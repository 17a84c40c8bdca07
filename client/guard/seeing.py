"""What only a checkout can say about a briefing's entries: their labels, and which do not apply."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from cortex_memory.client.guard.labels import Labeller, Verdict
from cortex_memory.client.guard.subjects import Json, by_lines
from cortex_memory.client.guard.tree import Tree
from cortex_memory.home.folders import machine


def see(
    tree: Tree,
    offer: Json,
    lines: Mapping[str, Sequence[tuple[int, int]]],
    find_culprits: Callable[[list[Json]], list[list[Json]]],
    in_time: Callable[[], bool] = lambda: True,
    own_branches: Callable[[], Collection[str]] = tuple,
) -> Json:
    """A `Seen` for `offer`, which has `items` and their `ties`. `lines` are those in question, by file."""
    found = offer["ties"]
    places, elsewhere = _places(tree, found, lines)
    elsewhere -= {each.get("about") for each in offer["items"]}  # a remark needs its memory's label
    worth_a_label = found | {"ties": [tie for tie in found["ties"] if tie["id"] not in elsewhere]}
    verdicts = Labeller(tree, worth_a_label, own_branches).verdicts(find_culprits, in_time)
    marks = {id: verdict.marks() for id, verdict in verdicts.items()}
    for id, place in places.items():
        if place:
            marks.setdefault(id, {})["place"] = place
    leave_out = [id for id, place in places.items() if not place]
    for entry in offer["items"]:
        if _is_past(tree, entry, verdicts):
            leave_out.append(entry["id"] or entry["title"])
    # Of the branches that this one contains, only the last to be worked on is handed over.
    handed = [each["id"] for each in offer["items"] if _is_handover(each) and each["id"] not in leave_out]
    leave_out += handed[1:]
    return {"marks": marks, "leave_out": leave_out}


def _places(
    tree: Tree, found: Json, lines: Mapping[str, Sequence[tuple[int, int]]]
) -> tuple[dict[str, str | None], set[str | None]]:
    """By id, a memory's place among the lines, or None. Then the ids of those that have none."""
    places: dict[str, str | None] = {}
    whole: set[str] = set()  # those that are about all of some file
    for path, wanted in lines.items():
        answers = by_lines(tree, found, path, wanted)
        whole.update(tie["id"] for tie in found["ties"] if path in tie["paths"] and tie["id"] not in answers)
        for id, place in answers.items():
            places[id] = places.get(id) or place
    places = {id: place for id, place in places.items() if place or id not in whole}
    return places, {id for id, place in places.items() if not place}


def _is_past(tree: Tree, entry: Json, verdicts: dict[str, Verdict]) -> bool:
    if entry.get("worktree") and entry.get("machine") == machine():  # a claim, whose work tree may be gone
        return not Path(entry["worktree"]).exists()
    if about := entry.get("about"):  # word of a change on another branch, which may have been merged since
        return about in verdicts and verdicts[about].label not in ("other-branch", "gone")
    return _is_handover(entry) and not _grew_from(tree, entry["branch"])


def _is_handover(entry: Json) -> bool:
    return (entry["kind"], entry.get("origin")) == ("episode", "hook")


def _grew_from(tree: Tree, branch: str | None) -> bool:
    """Whether this checkout has all of that branch's work, so that where it stopped is of interest here."""
    return (
        bool(branch)
        and tree.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") in tree.ancestors
    )
