"""A teammate's memory fails no check until a person here accepts it, or the base branch's file does."""

from collections.abc import Sequence

from cortex_memory.client.git.runner import ask
from cortex_memory.client.sharing import mark
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Invalid, NotFound
from cortex_memory.protocol.guard import Finding
from cortex_memory.protocol.render.text import one_line
from cortex_memory.protocol.sharing import MARK_FILE


def soften(workspace: Workspace, findings: Sequence[Finding], base: str | None) -> list[str]:
    """Make hints of the findings that rest on what nobody has accepted. Gives notices."""
    notices: list[str] = []
    enforced = _enforced(workspace, base, notices) if base else frozenset()
    binding = [each for each in findings if not each.hint and (each.memory, each.forbidden) not in enforced]
    if not binding:
        return notices
    unaccepted = workspace.client.unaccepted(binding)
    softened = {}
    for finding in binding:
        # A commit that calls itself a fix, and a revert, are guarded by git's word and not by a teammate's.
        rests_on_words = finding.kind in ("breaks-rule", "touches-risk") or (
            finding.kind == "undoes-fix" and finding.sha not in unaccepted.fixes
        )
        if rests_on_words and finding.memory in unaccepted.memories:
            finding.hint = True
            softened[finding.memory] = finding.kind
    for id, kind in softened.items():
        notice = f"{id} is a teammate's, and only a hint until `cortex inbox --accept {id}/rule`"
        if base and kind == "breaks-rule":  # in CI, nobody is there to accept it
            notice += f", or until the base lists it under `enforce` in {MARK_FILE}"
        notices.append(f"{notice}.")
    return notices


def _enforced(workspace: Workspace, base: str, notices: list[str]) -> frozenset[tuple[str, str]]:
    """From the base, since a pull request must not choose its own rules."""
    name = f"{base}:{MARK_FILE}"
    saved = ask(workspace.require_root(), "cat-file", "blob", "--end-of-options", name)
    try:
        enforced = mark.parse((saved or "").encode(), name).enforce
    except Invalid as error:
        notices.append(f"No shared rule is enforced. {error}")
        return frozenset()
    for id, text in sorted(enforced):
        if not _forbids(workspace, id, text):
            notices.append(one_line(f"{name} enforces `{text}`, but no rule {id} forbids that now.", 400))
    return enforced


def _forbids(workspace: Workspace, id: str, text: str) -> bool:
    try:
        rule = workspace.client.memory(id)
    except (NotFound, Invalid):
        return False
    return rule.status == "active" and text in (rule.forbid or ())
