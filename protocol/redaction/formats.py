"""Secrets that their format gives away, wherever they stand."""

import re
from collections.abc import Iterator
from itertools import groupby

from cortex_memory.protocol.redaction.looks import (
    Look,
    Span,
    compiled,
    has_long_word,
    is_generated,
    is_wordy,
    look,
)

_KEY_LABEL = r"[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_GAP = r"""(?:[\s"',#*>+]|\\[rn]?|-(?!----[BE])){0,40}+"""  # line breaks, real or escaped; diff marks
_KEY_BLOCK = (
    rf"-----BEGIN {_KEY_LABEL}"
    rf"(?:{_KEY_GAP}(?:[A-Za-z0-9+/=]{{16,}}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,80}}))++"
    rf"(?:(?:{_KEY_GAP}[A-Za-z0-9+/=]++){{0,2}}{_KEY_GAP}-----END {_KEY_LABEL}|{_KEY_GAP}[A-Za-z0-9+/=]++\Z)?"
)
# These two also match near misses, which lack `end`. That spares the scan from starting over inside them.
_KEY_TAIL = (
    r"(?m)(?:^[- \t]*+[A-Za-z0-9+/=]{16,}+\r?\n)++"
    rf"(?P<end>(?:[- \t]*+[A-Za-z0-9+/=]++\r?\n)?[-+ \t]{{0,20}}-----END {_KEY_LABEL})?"
)
_JWT = r"(?a)eyJ[\w-]{8,}+(?P<end>\.[\w-]{8,}+\.[\w-]*+)?"

_ALNUM, _SLUG, _HEX = "[A-Za-z0-9]", r"[\w-]", "[a-f0-9]"
# A provider's prefixes, and what follows them.
_PROVIDERS = {
    "AKIA ASIA": r"[A-Z0-9]{16}\b",
    "AIza GOCSPX- ya29. 1//0": rf"{_SLUG}{{24,}}+",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"\w{20,}+",
    "glpat- gldt- glrt- glptt- glsa_ dckr_pat_ hvs. hvb. sq0atp- sq0csp- tskey- figd_": rf"{_SLUG}{{20,}}+",
    "sk-": rf"(?!\d+-){_SLUG}{{20,}}+",  # sk-1042-... is a ticket
    "sk_live_ sk_test_ rk_live_ rk_test_": rf"{_ALNUM}{{16,}}+",
    "whsec_ glc_ sntrys_ sntryu_": r"[\w+/]{20,}+=*+",
    "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-": r"[A-Za-z0-9-]{10,}+",
    "npm_ hf_ gsk_ xai- pplx- r8_ lin_api_ ntn_ sbp_ nfp_ dp.pt. dp.st. AKCp": rf"{_ALNUM}{{30,}}+",
    "shpat_ shpss_ shpca_ dapi dop_v1_ doo_v1_ rubygems_ pul- cortex_pat_": rf"{_HEX}{{32,}}+",
    "pypi-AgE PMAK- xkeysib- pscale_tkn_ pscale_pw_ AGE-SECRET-KEY-1": rf"{_SLUG}{{30,}}+",
    "ATATT3": r"[\w=-]{30,}+",
    "NRAK-": r"[A-Z0-9]{27}\b",
    "SG.": rf"{_SLUG}{{16,64}}+\.{_SLUG}{{16,}}+",
    "hooks.slack.com/services/ discord.com/api/webhooks/ discordapp.com/api/webhooks/": r"[\w/-]{20,}+",
    "api.telegram.org/bot": rf"\d++:{_SLUG}{{30,}}+",
    "$2a$ $2b$ $2y$ $6$ $apr1$ $argon2id$": r"[\w./$=,+]{28,}+",  # a password's hash can be cracked
}
_BODIES = {prefix: body for prefixes, body in _PROVIDERS.items() for prefix in prefixes.split()}
# Grouped by first letter, so that a search tries a few at each character and not all.
_PREFIX = "|".join(
    re.escape(first) + "(?:" + "|".join(re.escape(prefix[1:]) for prefix in group) + ")"
    for first, group in groupby(sorted(_BODIES), key=lambda prefix: prefix[0])
)

_URL = (
    r"://(?P<user>[^\s/:@\[\"']{0,200}+)"
    r"(?::(?P<password>[^\s/\"'<>]{1,400}|(?!\d++/)[\w+/=]{16,100}))?@(?=[\w\[$({])"
)
_WEBHOOK = r"hooks?/(?:[\w-]{1,40}+/){0,3}?([\w-]{20,200}+)(?![\w/-]|\.\w)"  # whose address is its key
# Drivers with an address of their own: Go's user:password@tcp(host), and Oracle's user/password@host.
_DSN = r"(?:\w:(?=[^\s\"':]{1,100}@(?:tcp|unix)\()|(?:oracle:thin:|sqlplus )\w{1,60}/)([^\s\"':]{1,100})@"


def find(text: str, lowered: str) -> Iterator[Span]:
    if "private key" in lowered:
        yield from (match.span() for match in re.finditer(_KEY_BLOCK, text))
        yield from (match.span() for match in re.finditer(_KEY_TAIL, text) if match["end"])
    if "eyJ" in text:
        yield from (match.span() for match in re.finditer(_JWT, text) if match["end"])
    if "@" in text:
        yield from _addresses(text)
    if has_long_word(text):
        yield from _provider_keys(text)
    if "hook" in text and "://" in text:
        yield from (hook.span(1) for hook in re.finditer(_WEBHOOK, text) if is_generated(hook[1]))


def _provider_keys(text: str) -> Iterator[Span]:
    position = 0
    while prefix := compiled(_PREFIX).search(text, position):
        start, position = prefix.span()
        # Not in mid-word, as in "task-". An escape such as \n or %3D ends a word.
        if re.search(r"(?<!\\)(?<!%[0-9A-F])[A-Za-z0-9]\Z", text[max(0, start - 3) : start]):
            continue
        if body := compiled(f"(?a){_BODIES[prefix[0]]}").match(text, position):
            position = body.end()
            if not _is_words(body[0]):
                yield start, position


def _is_words(body: str) -> bool:
    """As in the branch sk-fix-login-redirect-loop, or the placeholder xoxb-your-bot-token."""
    has_small_letters = body != body.upper()
    if not has_small_letters and body.isalnum():
        return False  # in so few capitals, chance makes words
    return is_wordy(body) and not is_generated(body) and bool(re.search("[A-Za-z]{3}", body))


def _addresses(text: str) -> Iterator[Span]:
    if "://" in text:
        for url in re.finditer(_URL, text):
            if url["password"] and look(url["password"]) >= Look.PLAIN and url["password"] != url["user"]:
                yield url.span("password")
            if len(url["user"]) >= 20 and is_generated(url["user"]):
                yield url.span("user")
    if "@tcp(" in text or "@unix(" in text or "oracle:" in text or "sqlplus " in text:
        yield from (dsn.span(1) for dsn in re.finditer(_DSN, text) if look(dsn[1]) >= Look.PLAIN)
