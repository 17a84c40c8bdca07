"""Secrets that stand near a name, where no known way leads from the one to the other.

Code and talk join the two in more ways than can be listed: `assertEquals("...", user.password)`, a getter,
"use ... as the password". So any word on the name's line counts, and so does one that the next few lines
lead up to. In return it must look much like a secret, and be no other field's.
"""

from collections.abc import Iterable, Iterator

from cortex_memory.protocol.redaction.looks import (
    MORE_THAN_WORDS,
    OTHER_THING,
    Look,
    Span,
    compiled,
    has_words,
    is_generated,
    is_like_id,
    is_like_password,
    look,
)
from cortex_memory.protocol.redaction.names import Name

_BEFORE, _AFTER = 80, 100  # characters of the name's line
_LINES_BELOW = 4

_WORD = r"(?<![\w!@#$%^&*+/~.-])[\w!@#$%^&*+/~.?-]{7,4000}+={0,2}(?![\w=])"
_REST_OF_LINE = rf"[^\n]{{0,{_AFTER}}}+\S{{0,200}}+"
# These fields hold the value of whatever is being described.
_NEUTRAL = (
    r"(?i:\w*(?:value|default|object|secret|auth|creds|credentials|login)\w{0,6}|with|body|content|data|text"
    r"|production|prod|staging|development|dev|live|return|fallback|unset|else|or|do)"
)
# The field that a word belongs to, as in host="...", --region ..., "user": "..."
_FIELD = r"""(?:\b([A-Za-z]\w*+)(?:\\?["'] ?: ?|\\?["']? ?=>? ?)|[,{] (\w++): |--([\w-]++) )\\?["']?\Z"""
_OWN_TYPE = r"(?:[?!]?: |\[)[^=,;]*| ?= ?"  # between a name and what only looks like another field

# What stands just before a word.
_PLACE = r"\b(?:in|on|at|by|of|from|since|see|branch|user|host|pod) [(`\"']?\Z"
_SETTING = r"""(?:["'“=>]|: |--[\w-]+ )\Z"""  # a sha or an identifier that is only mentioned stays
_POINTER = r"(?i)(?:[=>:,]|[:/—] |\b(?:is|was|use|pw|echo) | --[\w-]+ )\Z"
_IDENTIFIER = r"\w_[a-z]|[A-Z]_[A-Z]|\A\D*\d\D*\Z|\A\d+-[a-z]+\Z"  # utf8_decode, ec2Client, 64-byte

_LINE_BELOW = r"[^\n]{0,200}+\n"
_END_OF_ENTRY = r"""[-+]?\s*(?:[})\]]|(?:- |\{ ?)?"?(?i:name|key)"?:)"""
_FILLER = r"[-+]?\s*(?:```\w*)?\s*\Z"
_INTRODUCED = rf"""[-+]?\s*(?:["']?{_NEUTRAL}["']?\s*+[:=]?|\|\||\?\??|:|<[\w-]{{0,20}}value>)\s*+["'`]?"""
_ALONE = r"""[-+]?\s*(?:- )?["'`]?(?=[^\s"'`]++(?:["'`][,;]?)?\s*\Z)"""


def find(text: str, names: Iterable[Name]) -> Iterator[Span]:
    # How far the text has been read for each sort of name, so that a line full of names is not read for each.
    read_to: dict[tuple[bool, bool], int] = {}
    for name in names:
        sort = _is_telling(name), _takes_passwords(name)
        line_start = text.rfind("\n", max(0, name.start - _BEFORE), name.start) + 1
        start = max(line_start, name.start - _BEFORE, read_to.get(sort, 0))
        rest = compiled(_REST_OF_LINE).match(text, name.end)
        assert rest
        if start >= rest.end():
            continue
        read_to[sort] = rest.end()
        for word in compiled(_WORD).finditer(text, start, rest.end()):
            is_the_name = word.start() < name.end and name.start < word.end()
            span = None if is_the_name else _secret_at(text, word.start(), name)
            if span and not _is_of_another_field(text, word.start(), name):
                yield span
        for start in _below(text, rest.end()):
            if span := _secret_at(text, start, name, is_led_up_to=True):
                yield span


def _is_telling(name: Name) -> bool:
    """Whether it says more than "key" or "session" do."""
    return name.least < Look.GENERATED or bool(compiled(r"(?i)\w[_-]?key\Z|hmac|jwt").search(name.text))


def _takes_passwords(name: Name) -> bool:
    """Whether something as short as a password counts near it. Tests "pass", and parsers have tokens."""
    if name.text.lower() in ("pass", "token", "bearer", "authorization"):
        return False
    return name.least < Look.GENERATED or name.text.lower().lstrip("-") in ("auth", "login")


def _is_of_another_field(text: str, start: int, name: Name) -> bool:
    field = compiled(_FIELD).search(text, max(0, start - 40), start)
    if not field or field.start() < name.end < field.end():
        return False
    if field.start() >= name.end and compiled(_OWN_TYPE).fullmatch(text, name.end, field.start()):
        return False
    return not compiled(_NEUTRAL).fullmatch("".join(field.groups("")).replace("-", ""))


def _below(text: str, position: int) -> Iterator[int]:
    """Where a value may start in the next lines: after `value:` or `return`, or on a line of its own."""
    is_next = True
    for _ in range(_LINES_BELOW):
        above = compiled(_LINE_BELOW).match(text, position)
        if not above:
            return
        position = above.end()
        line = text[position : position + 300].partition("\n")[0]
        if compiled(_END_OF_ENTRY).match(line):
            return
        lead = compiled(_INTRODUCED).match(line)
        if is_next and not lead:
            lead = compiled(_ALONE).match(line)
        if lead:
            yield position + lead.end()
        is_next = is_next and bool(compiled(_FILLER).match(line))


def _secret_at(text: str, start: int, name: Name, is_led_up_to: bool = False) -> Span | None:
    word = compiled(_WORD).match(text, start)
    if not word or not compiled(MORE_THAN_WORDS).search(word[0]):
        return None
    before, after = text[max(0, start - 40) : start].rpartition("\n")[2], text[word.end() : word.end() + 8]
    is_quoted = before.endswith(('"', "'", "`")) and after.lstrip("\\").startswith(before[-1])
    value = word[0] if is_quoted else word[0].rstrip(".?")
    if after.startswith("(") or compiled(OTHER_THING).search(before) or compiled(_PLACE).search(before):
        return None
    if is_generated(value):
        is_secret = _is_key(value, name, before)
    elif not _takes_passwords(name):
        is_secret = False
    elif is_quoted:
        is_secret = is_like_password(value)
    elif compiled(_IDENTIFIER).search(value):
        is_secret = False
    else:
        is_pointed_at = is_led_up_to or after == " is the " or bool(compiled(_POINTER).search(before))
        is_secret = is_like_password(value, is_pointed_at)
    return (start, start + len(value)) if is_secret else None


def _is_key(value: str, name: Name, before: str) -> bool:
    if "." in value or look(value) < Look.GENERATED:
        return False
    if is_like_id(value) or has_words(value):
        return _is_telling(name) and bool(compiled(_SETTING).search(before))
    if value in (value.lower(), value.upper()):
        return _is_telling(name)
    return _is_telling(name) or len(value) >= 20
