"""The guard's findings: as text for agents and terminals, and as SARIF for code scanning."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from cortex_memory.protocol.guard import Checked, Finding, FindingKind, Stats
from cortex_memory.protocol.render.text import counted, memory_count, one_line

_REASON_BYTES = 240
_MOST_SHOWN = 20
_MEANINGS: dict[FindingKind, str] = {
    "undoes-fix": "The change undoes a deliberate fix.",
    "repeats-reverted": "The change brings back what was reverted.",
    "breaks-rule": "New code holds a text that a decision forbids.",
    "touches-risk": "The change touches lines that a recorded risk is about.",
    "missing-companion": "A file that nearly always changes along is untouched.",
}


def place(finding: Finding) -> str:
    path = one_line(finding.path)
    return f"{path}:{finding.line}" if finding.line else path


def statement(finding: Finding) -> str:
    """What it goes against, and why that is as it is."""
    if finding.kind == "missing-companion":
        return one_line(finding.reason, _REASON_BYTES)
    source = " ".join(
        filter(None, ((finding.sha or "")[:10], f"[{finding.memory}]", one_line(finding.title, 100)))
    )
    if finding.forbidden:
        source = f"`{one_line(finding.forbidden, 60)}` is forbidden by {source}"
    if finding.reason == finding.title:
        return source
    return f"{source}\n  {one_line(finding.reason, _REASON_BYTES)}"


def listing(findings: Sequence[Finding], for_agent: bool) -> str:
    lines = [f"{place(finding)} {finding.kind}: {statement(finding)}" for finding in findings]
    return "\n".join([*lines, *next_step(findings, for_agent)])


def warning(findings: Sequence[Finding], more: int, is_reminder: bool) -> str:
    """For a hook."""
    heading = "Still unanswered in your changes:" if is_reminder else "About your changes:"
    rest = [f"check_changes lists {more} more."] if more else []
    return "\n".join([heading, listing(findings, for_agent=True), *rest])


def next_step(findings: Sequence[Finding], for_agent: bool) -> list[str]:
    """Worded as a fact, since a client may take an order from a hook for an injection."""
    ids = {finding.memory for finding in findings if finding.kind != "touches-risk" and not finding.hint}
    if not ids:
        return ["A risk needs care, not an answer."] if any(not each.hint for each in findings) else []
    id = ids.pop() if len(ids) == 1 else "ID"
    if for_agent:
        reason = f"add_decision with the reason and supersedes={id}"
        return [f"Taking the change back settles this. If it is meant, so does {reason}."]
    return [f'Take it back or, if it is meant, run: cortex remember "WHY" --kind decision --supersedes {id}']


def checked(found: Checked, for_agent: bool = False) -> str:
    if found.findings:
        lines = [listing(found.findings[:_MOST_SHOWN], for_agent)]
        if more := len(found.findings[_MOST_SHOWN:]):
            lines.append(f"{counted(more, 'more is', 'more are')} in `cortex check --json`.")
    elif found.files:
        lines = [f"No findings in {counted(found.files, 'changed file')}. That does not prove a change safe."]
    else:
        lines = ["No changed file was checked."]
    return "\n".join([*lines, *caveats(found)])


def caveats(found: Checked) -> list[str]:
    by_reason = defaultdict(list)
    for path, reason in found.skipped.items():
        by_reason[reason].append(one_line(path, 80))
    lines = []
    for reason, paths in by_reason.items():
        more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
        lines.append(f"Skipped ({reason}): {', '.join(paths[:3])}{more}.")
    return lines + found.notices


def stats(found: Stats) -> str:
    if not found.conversations and not found.tokens:
        return "No hook has run yet, so there is nothing to count. `cortex doctor` checks the wiring."
    tokens, conversations = counted(found.tokens, "token"), counted(found.conversations, "conversation")
    lines = [
        f"Hooks added {tokens} to {conversations}, {found.tokens // max(found.conversations, 1):,} each."
    ]
    for each in found.moments:
        lines.append(f"  {one_line(each.moment, 18):<18}{each.tokens:>9,}  {counted(each.times, 'time')}")
    lines.append(f"The guard raised {counted(sum(kind.raised for kind in found.findings), 'finding')}.")
    for kind in found.findings:
        outcomes = [f"{count} {name.replace('-', ' ')}" for name, count in sorted(kind.outcomes.items())]
        lines.append(f"  {one_line(kind.kind, 18):<18}{kind.raised:>9,}  {', '.join(outcomes)}")
    shown = memory_count(found.shown)
    lines.append(f"Hooks named {shown}. Opened afterwards: {found.shown_and_opened:,}.")
    lines.append(f"Memories opened in all: {found.opened:,}.")
    return "\n".join(lines)


def sarif(found: Checked, version: str) -> dict[str, Any]:
    rules = [{"id": kind, "shortDescription": {"text": meaning}} for kind, meaning in _MEANINGS.items()]
    notes = [{"level": "note", "message": {"text": _plain(text)}} for text in caveats(found)]
    run = {
        "tool": {"driver": {"name": "Cortex", "version": version, "rules": rules}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [_result(finding) for finding in found.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    text = " ".join([_MEANINGS[finding.kind], *statement(finding).split(), *next_step([finding], False)])
    location = {"artifactLocation": {"uri": quote(finding.path)}, "region": {"startLine": finding.line or 1}}
    return {
        "ruleId": finding.kind,
        "level": "note" if finding.hint else "warning",
        "message": {"text": _plain(text)},
        "locations": [{"physicalLocation": location}],
    }


def _plain(text: str) -> str:
    """In SARIF, square brackets make a link and braces a placeholder."""
    return text.translate({ord("["): "\\[", ord("]"): "\\]", ord("{"): "{{", ord("}"): "}}"})
