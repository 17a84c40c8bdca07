"""Removes secrets from text before it is stored, spooled, logged or published.

This runs on every string of every write, so each pattern is tried only when a substring test says that it
could match. Unbounded repeats are possessive and anchored, which keeps hostile input linear.
"""

import re
from collections.abc import Callable

MASK = "[REDACTED]"

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_GAP = r"""(?:[\s"',#*>+]|\\[rn]?|-(?!----[BE])){0,40}+"""  # line breaks, real or escaped; diff marks
_KEY_BLOCK = re.compile(
    rf"-----BEGIN {_KEY_LABEL}"
    rf"(?:{_KEY_GAP}(?:[A-Za-z0-9+/=]{{16,}}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,80}}))++"
    rf"(?:(?:{_KEY_GAP}[A-Za-z0-9+/=]++){{0,2}}{_KEY_GAP}-----END {_KEY_LABEL}|{_KEY_GAP}[A-Za-z0-9+/=]++\Z)?"
)
_KEY_TAIL = re.compile(
    rf"(?m)(?:^[- \t]*+[A-Za-z0-9+/=]{{16,}}+\r?\n)++"
    rf"(?P<end>(?:[- \t]*+[A-Za-z0-9+/=]++\r?\n)?[-+ \t]{{0,20}}-----END {_KEY_LABEL})?"
)

# A provider's prefix, and what follows it.
_PROVIDER_KEYS = {
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{30,}+",
    "GOCSPX-": r"[\w-]{20,}+",
    "ya29.": r"[\w-]{20,}+",
    **{f"gh{kind}_": r"[A-Za-z0-9]{20,}+" for kind in "pousr"},
    "cortex_pat_": r"[a-f0-9]{64}",
    "github_pat_": r"\w{20,}+",
    "glpat-": r"[\w-]{20,}+",
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or)-|(?=[\w-]{0,60}[A-Z0-9]))[\w-]{20,}+|[a-z]{32,}+",
    **{f"{kind}k_{mode}_": r"[A-Za-z0-9]{16,}+" for kind in "sr" for mode in ("live", "test")},
    "whsec_": r"[A-Za-z0-9+/]{20,}+",
    "xox": r"[abeoprs]-[A-Za-z0-9-]{10,}+",
    "xapp-": r"\d-[A-Za-z0-9-]{10,}+",
    "hooks.slack.com/services/": r"[A-Za-z0-9/]{20,}+",
    "npm_": r"[A-Za-z0-9]{36,}+",
    "pypi-": r"AgE[\w-]{30,}+",
    "hf_": r"[A-Za-z0-9]{30,}+",
    "gsk_": r"[A-Za-z0-9]{30,}+",
    "dop_v1_": r"[a-f0-9]{64}",
    "dckr_pat_": r"[\w-]{20,}+",
    "SG.": r"[\w-]{16,64}+\.[\w-]{16,}+",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}+",
}
_PROVIDER_PREFIX = re.compile("|".join(map(re.escape, _PROVIDER_KEYS)))
_PROVIDER_KEY = re.compile(
    "|".join(
        rf"{re.escape(prefix)}(?:(?<![A-Za-z0-9].{{{len(prefix)}}})|(?<=\\n.{{{len(prefix)}}}))(?:{rest})"
        for prefix, rest in _PROVIDER_KEYS.items()
    ),
    re.ASCII,
)
_JWT = re.compile(r"eyJ[\w-]{8,}+(?P<end>\.[\w-]{8,}+\.[\w-]*+)?", re.ASCII)
_URL_CREDENTIAL = re.compile(
    r"(?P<lead>://[^\s/:@\[]{0,200}+:)(?P<value>[^\s/\"'<>]{1,400})(?=@[\w\[])"
    r"|(?P<scheme>://)(?P<token>[\w-]{20,400}+)(?=@[\w\[])"
)
_AUTHORIZATION = re.compile(
    r"(?i)(?P<lead>authorization[\"']?[:=] ?[\"']?(?:bearer|basic|token) |\bbearer (?=[\w.~+/-]{0,80}\d))"
    r"(?P<value>[\w.~+/-]{8,}+=*+)"
)

_SECRET_WORD = (
    r"pass(?:word|wd|phrase)|[_.]p(?:ass|wd)|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|master|account|auth)[_-]?key(?:_base)?"
)
_ASSIGNMENT = re.compile(
    rf"(?i)(?P<lead>(?P<name>{_SECRET_WORD})(?:\\?[\"'])?"
    r"(?P<sign>[ \t]{0,40}+(?::=|=>|[:=])[ \t]{0,40}+))"
    r"(?:(?P<quote>\\?[\"'])(?P<quoted>[^\n]{0,2000}?)(?P=quote)|(?P<bare>[^\s\"'`]++))"
)
_PLACEHOLDER = re.compile(
    r"(?i)\[REDACTED|\$[{(]|\$[a-z_]+\Z|[{<]|%[s(]|[*.x]+\Z|(?:none|null|nil|true|false|undefined)\Z"
)
_EXPRESSION = re.compile(
    r"[-=:>&*!(\[]|[A-Za-z_][\w.]*+(?:[(\[<]|->|::|\)\.)|[A-Za-z_]\w*+\.[A-Za-z_]+\d?\b|[\w.]++[;,)}\]]++\Z"
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def _mask_if_complete(match: re.Match[str]) -> str:
    """Matching the near misses as well, and keeping them, spares the scan from starting over inside them."""
    return MASK if match["end"] else match[0]


def _mask_url_credential(match: re.Match[str]) -> str:
    if match["token"]:
        return match["scheme"] + MASK
    return match[0] if _PLACEHOLDER.match(match["value"]) else match["lead"] + MASK


def _mask_assignment(match: re.Match[str]) -> str:
    name, quote, value = match["name"], match["quote"] or "", match["quoted"] or match["bare"] or ""
    if len(value) < 4 or _PLACEHOLDER.match(value):
        return match[0]
    if quote:
        secret = " " not in value or ("pass" in name.lower() and value == value.strip() and value[-1] != ":")
    else:
        secret = _is_literal(name, match["sign"], value)
    return f"{match['lead']}{quote}{MASK}{quote}" if secret else match[0]


def _is_literal(name: str, sign: str, value: str) -> bool:
    """Whether an unquoted value is the secret itself, and not code or prose that mentions one."""
    if sign == "=" and name.isupper():
        return "(" not in value and value[0] != "="
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if mixed and len(value) >= 16 and not re.search(r"[(\[_]|->", value):
        return True
    if _EXPRESSION.match(value):
        return False
    if sign == "=" and "pass" in name.lower():
        return "pass" not in value.lower()
    return len(value) >= 6 and (
        mixed or value.isdigit() or (len(value) >= 12 and value.islower() and "_" not in value)
    )


_Rule = tuple[tuple[str, ...], re.Pattern[str], str | Callable[[re.Match[str]], str]]
_RULES: tuple[_Rule, ...] = (
    (("private key",), _KEY_BLOCK, MASK),
    (("private key",), _KEY_TAIL, _mask_if_complete),
    (("eyj",), _JWT, _mask_if_complete),
    (("://",), _URL_CREDENTIAL, _mask_url_credential),
    (("bearer ", "authorization"), _AUTHORIZATION, rf"\g<lead>{MASK}"),
)
_ASSIGNMENT_HINT = re.compile(
    r"""(?:pass\w{0,6}|pwd|secret|token|credentials?|key|key_base)[\\"' \t]{0,42}+[:=]"""
)


def redact(text: str) -> str:
    """`text` with each secret replaced by a mask. Applying it twice changes nothing more."""
    lowered = text.lower()
    for hints, pattern, replacement in _RULES:
        for hint in hints:
            if hint in lowered:
                text = pattern.sub(replacement, text)
                break
    if _PROVIDER_PREFIX.search(text):
        text = _PROVIDER_KEY.sub(MASK, text)
    if _ASSIGNMENT_HINT.search(lowered):
        text = _ASSIGNMENT.sub(_mask_assignment, text)
    return text


def clean(text: str) -> str:
    """`text` as it may be stored: valid Unicode, without NUL and without secrets."""
    text = text.replace("\0", "")
    return redact(text if text.isascii() else _SURROGATE.sub("\ufffd", text))
