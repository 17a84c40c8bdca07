"""What a person types, as the fields of a memory. No model is involved."""

import re
import unicodedata
from datetime import UTC, datetime
from typing import Any

from cortex_memory.protocol import limits
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.memories import FOCUS, usual_spelling
from cortex_memory.protocol.redaction import clean

TITLE_BYTES = 160
# Only wordings that leave no doubt that a new value replaces the old, since a fact retires its forerunner.
_PREDICATES = {
    "lives in": "lives? in|moved to",
    "works at": "works? at",
    "reports to": "reports? to",
    "is owned by": "(?:is|are)(?: now)? owned by",
    "is maintained by": "(?:is|are)(?: now)? maintained by",
    "is hosted on": "(?:is|are)(?: now)? hosted (?:on|at)",
}
_NAME = r"[\w@][\w@./+#-]*(?: [\w@./+#-]+){0,2}?"
_STATEMENTS = {
    predicate: re.compile(rf"(?:the )?({_NAME})(?: now| has| have)? (?:{verb}) ({_NAME})(?: now)?\.?", re.I)
    for predicate, verb in _PREDICATES.items()
}
_HEDGES = re.compile(
    r"\b(not?|never|longer|also|too|and|or|but|if|when|may|might|will|would|should|must|can|could|used"
    r"|once|was|were|had|we|it|he|she|they|this|that|who|nobody|for|on|in|to|since|until|last|next|today|yesterday)\b",
    re.I,
)


_KINDS = {
    "decision": {"kind": "decision"},
    "gotcha": {"kind": "knowledge", "category": "gotcha"},
    "dead-end": {"kind": "knowledge", "category": "failed_attempt"},
    "pattern": {"kind": "knowledge", "category": "pattern"},
    "note": {"kind": "knowledge"},
}


def read(text: str, kind: str | None = None) -> dict[str, Any]:
    """With no `kind`, a fact if the text plainly is one, such as "Alice moved to Miami"; otherwise a note.

    Either way the title is the person's own words.
    """
    fields = titled(text)
    if kind is not None:
        return fields | _named_kind(kind)
    sentence = " ".join(unicodedata.normalize("NFC", fields["title"]).split())
    for predicate, statement in _STATEMENTS.items():
        match = None if fields["body"] else statement.fullmatch(sentence)
        if match and not _HEDGES.search(" ".join(match.groups())):
            parts = {"subject": match[1], "predicate": predicate, "object": match[2].rstrip(".")}
            return fields | parts | {"kind": "fact"}
    return fields | {"kind": "knowledge"}


def _named_kind(kind: str) -> dict[str, str]:
    wanted = usual_spelling(re.sub(r"[\s-]+", "_", kind.strip().lower()))
    for name, fields in _KINDS.items():
        if wanted in (name, fields.get("category")):
            return fields
    raise Invalid(f"There is no kind {limits.clip(kind, 40)!r}. Choose from {', '.join(_KINDS)}.")


def focus(text: str) -> dict[str, Any]:
    """The commitment that makes `text` the focus. Earlier ones become its revisions."""
    return {"key": FOCUS, "status": "open", "at": datetime.now(UTC), **titled(text)}


def titled(text: str) -> dict[str, str]:
    """The first line is the title. If that has to be cut, the body has all of the text."""
    limits.require_within(limits.size(text), limits.MEMORY_BYTES, "The text", "Shorten it or split it.")
    text = clean(text).strip()  # before it is cut: half of a secret would not be recognised
    if not text:
        raise Invalid("There is no text. Say what to record.")
    first, *rest = text.splitlines()
    title = limits.clip(first.strip(), TITLE_BYTES)
    return {"title": title, "body": "\n".join(rest if title == first.strip() else [first, *rest]).strip()}
