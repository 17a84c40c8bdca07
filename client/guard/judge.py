"""The one place that judges a change. `cortex check`, its tool, `review` and the hook all come here."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from cortex_memory.client.guard.edits import Block, Edit
from cortex_memory.client.guard.files import is_code
from cortex_memory.client.guard.fingerprints import fingerprints_of, uncommented
from cortex_memory.client.guard.hunks import unpacked
from cortex_memory.client.guard.tree import Tree
from cortex_memory.client.guard.undoing import Fix, undoing

Json = dict[str, Any]

_MOST_FINGERPRINTS = 50_000
_WIDE = 80  # lines. What a commit or a passing mention spans beyond this is the file, and no place in it


class Found(NamedTuple):
    kind: str
    path: str
    line: int
    memory: str
    sha: str | None
    evidence: set[int]  # the fingerprints of the lines that show it. They tell whose edit it was
    forbidden: str | None = None

    def spotted(self) -> Json:
        """As the daemon takes it."""
        return {name: value for name, value in self._asdict().items() if name != "evidence"}


def question(edits: Sequence[Edit], head: str | None) -> Json:
    """An `EvidenceIn`. It holds no text of any file."""
    fingerprints = [value for edit in edits for value in edit.fingerprints]
    return {
        "paths": list({path for edit in edits for path in (edit.path, edit.before.path)}),
        "fingerprints": fingerprints[:_MOST_FINGERPRINTS],
        "head": head,
    }


def judge(tree: Tree, edits: Sequence[Edit], evidence: Json, has: Callable[[str], bool]) -> list[Found]:
    """`evidence` answers `question`. `has` says whether a commit came before the change."""
    # One finding for a commit, however many of its files are undone: the one with most to show.
    undone: dict[str, Found] = {}
    for found in sorted(_undone(edits, evidence["guarded"], has), key=lambda found: -len(found.evidence)):
        # A line that several commits shaped is told of once.
        if not any(
            found.path == other.path and found.evidence <= other.evidence for other in undone.values()
        ):
            undone.setdefault(found.memory, found)
    broken = [found for rule in evidence["rules"] for found in _broken(tree, edits, rule)]
    touched = [found for found in _touched(tree, edits, evidence["risks"], has) if found.memory not in undone]
    return [*undone.values(), *broken, *touched]


def at_most(most: int, found: Sequence[Found]) -> list[Found]:
    """Each memory's first finding, then each one's second, so that a rule that is broken often hides none."""
    counts: Counter[str] = Counter()
    turns = []
    for place, each in enumerate(found):
        counts[each.memory] += 1
        turns.append((counts[each.memory], place))
    kept = sorted(place for _, place in sorted(turns)[:most])
    return [found[place] for place in kept]


def _undone(edits: Sequence[Edit], guarded: list[Json], has: Callable[[str], bool]) -> Iterator[Found]:
    by_path = {edit.before.path: edit for edit in edits} | {edit.path: edit for edit in edits}
    for commit in sorted(guarded, key=lambda commit: commit["at"], reverse=True):
        edit = by_path.get(commit["file"])
        if not edit or not edit.after.lines:  # deleting a file undoes nothing in it
            continue
        fix = Fix(unpacked(commit), commit["role"] != "small", commit["lines"])
        if (undone := undoing(edit, fix, edits)) and has(commit["sha"]):
            kind = "repeats-reverted" if commit["role"] == "revert" else "undoes-fix"
            line = edit.written.number_near(undone.at)
            yield Found(kind, edit.path, line, commit["memory"], commit["sha"], undone.evidence)


def _broken(tree: Tree, edits: Sequence[Edit], rule: Json) -> Iterator[Found]:
    for edit in edits:
        if edit.path not in rule["files"] or not is_code(edit.path):
            continue
        lines: dict[int, Found] = {}
        for text in rule["forbid"]:
            for number, value in _new_lines_with(text.encode(), edit, edits):
                lines[number] = Found("breaks-rule", edit.path, number, rule["memory"], None, {value}, text)
        numbers = sorted(lines)
        if numbers and rule.get("tie"):
            numbers = _within_places(tree, rule["tie"], edit, numbers)
        yield from (lines[number] for number in numbers)


def _within_places(tree: Tree, tie: Json, edit: Edit, numbers: list[int]) -> list[int]:
    """A rule that names lines or symbols of this file holds only for those."""
    from cortex_memory.client.guard import subjects
    from cortex_memory.client.history.symbols import by_look

    if not any(place.startswith(f"{edit.path}:") for place in tie["places"]):
        return numbers
    bounds = []
    for subject in subjects.in_file(tree, tie, edit.path, edit.before, tree.has):
        if subject.symbol and (lines := by_look(edit.written.text, subject.symbol)):
            bounds.append((lines.start + 1, lines.stop))
        else:
            bounds += map(edit.written.numbers_of, subjects.spans(subject, edit.written))
    return [number for number in numbers if any(first <= number <= last for first, last in bounds)]


def _new_lines_with(text: bytes, edit: Edit, edits: Sequence[Edit]) -> Iterator[tuple[int, int]]:
    """The number and fingerprint of each. A line that was only moved, wrapped or renamed in is not new."""
    if text not in edit.written.text:
        return
    if text not in uncommented(edit.path, text):  # the rule is about a comment, such as `# type: ignore`
        before = [line.strip() for line in edit.before.text.split(b"\n") if text in line]
        now = [(n, line.strip()) for n, line in enumerate(edit.written.text.split(b"\n"), 1) if text in line]
        if len(now) > len(before):
            yield from ((number, fingerprints_of([line])[0]) for number, line in now if line not in before)
        return
    moved_in = {value for other in edits if other is not edit for value in other.lost}
    for block in edit.blocks:
        for index in block.new:
            if text not in edit.written.text_at(index) or index in edit.written.prose:
                continue
            value = edit.after.fingerprints[index]
            if value in edit.gained and value not in moved_in:
                yield edit.written.numbers[index], value
    if edit.renames:  # from `snprintf` to `sprintf` looks like one
        for index, value in enumerate(edit.written.fingerprints):
            if text in edit.written.text_at(index) and text not in edit.after.text_at(index):
                yield edit.written.numbers[index], value


def _touched(tree: Tree, edits: Sequence[Edit], risks: Json, has: Callable[[str], bool]) -> Iterator[Found]:
    if not risks["ties"]:
        return
    from cortex_memory.client.guard import subjects  # most edits have no risk near them, and load less

    names = subjects.Names(risks["renames"])
    readings = [edit.without_swaps(edits) for edit in edits]
    by_path = {edit.before.path: edit for edit in readings if edit.lost or edit.gained}
    for tie in risks["ties"]:
        if tie["revert"]:
            continue
        pairs = [(path, by_path[name]) for path in tie["paths"] for name in names.of(path) if name in by_path]
        for path, edit in pairs:
            about = subjects.in_file(tree, tie, path, edit.before, has)
            spans = [span for each in about for span in subjects.spans(each, edit.before)]
            if sum(map(len, spans)) > _WIDE and not any(each.spot and each.named for each in about):
                continue
            if found := _touching(edit, spans, tie):
                yield found
                break


def _touching(edit: Edit, spans: list[range], tie: Json) -> Found | None:
    evidence: set[int] = set()
    first = None
    for block in edit.blocks:
        for span in spans:
            if changed := _changed_within(edit, block, span):
                evidence |= changed
                first = first or edit.written.number_near(block.new.start)
    if not first:
        return None
    return Found("touches-risk", edit.path, first, tie["id"], next(iter(tie["commits"]), None), evidence)


def _changed_within(edit: Edit, block: Block, span: range) -> set[int]:
    """Lines that are taken out of a span, or put in between two of its lines."""
    before, after = edit.before, edit.after
    taken = {before.fingerprints[index] for index in block.old if index in span and index not in before.prose}
    changed = taken & edit.lost.keys()
    is_inside = span.start < block.old.start < span.stop
    if changed or is_inside:
        put = {after.fingerprints[index] for index in block.new if index not in after.prose}
        changed |= put & edit.gained.keys()
    return changed
