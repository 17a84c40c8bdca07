"""The names that secrets go by, and how much each says: `db_password` says more than `key`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cortex_memory.protocol.redaction.looks import Look, compiled

# A name is found by one of these stems, in lowered text, and then read to both of its ends.
_STEM = re.compile(
    r"(?:pass(?!ed|es|ing)|pw|psk|secret|token|key(?!word)|cred|auth(?!ors?\b|ored)|bearer|salt|pepper|cookie"
    r"|sig(?==|nature)|sess|licen|_sk|_pat\b|_api\b|hmac|jwt|login|senha|kennwort|contrase|wachtwoord)"
    r"[a-z0-9_-]{0,40}+"
)
_LEAD = r"(?:(?i:api|secret|access|private|auth|signing) |(?<!\\)[\w.-]++)\Z"
_OUTSIDE_ASCII = "(?i)contraseña|пароль|hasło|lösenord|şifre|密码|密碼|密钥|パスワード|비밀번호"
_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"

# The rest are matched against a name's words, joined by "_". These endings only say which one is meant.
_WHICH = (
    r"(?:_(?:prod|production|staging|dev|test|live|old|new|admin|root|db|v|value|str|string|base|b|hex))+\Z"
)
_NO_SECRET = (
    r"(?:\A|_)(?:public|\w*pub|publishable|site|cache|primary|foreign|partition|idempotency|host|object|row"
    r"|socket|gpg|page|pad|bos|eos|unk|next|continuation)_?(?:key|token)(?:_|\Z)"
    r"|_(?:ids?|name|file|path|dir|url|uri|arn|hash|sha|digest|fingerprint|version|chars|field"
    r"|regexp?|pattern|re|label|input|hasher|algorithm|encoding|type|mode|policy|length|size|prompt|error|code)\Z"
)
_PASSWORD = r"passw(?:or)?ds?|passwort|passphrase|passcode|de_passe|senha|kennwort|contrasena|wachtwoord"
_LEAST_LOOK = {
    rf"(?:{_PASSWORD}|secret)\Z": Look.PLAIN,
    r"(?:psk|requirepass|masterauth|rootpw|bindpw)\Z": Look.PLAIN,
    r"(?:api|access|secret|private|signing|encryption|master|account|auth|app)_?key\Z": Look.PLAIN,
    r"(?:\A|_|db|store|key|smtp|bind|admin|root|ssh|user|ftp)(?:pass|pwd?)\Z": Look.CHOSEN,
    r"(?:\A|_)(?:pass(?:word|wd|phrase)|pwd?)_": Look.CHOSEN,
    r"(?:token|bearer|authorization|credentials?|creds|_auth)\Z": Look.CHOSEN,
    r"(?:\A|_)(?:key|auth|salt|pepper|cookie|sig|sk|pat|licen[cs]e|session)\Z": Look.GENERATED,
    r"(?:\A|_)(?:hmac|jwt|login)\Z|_api\Z|(?:access|hook)_signature\Z": Look.GENERATED,
    r"(?:\A|_)(?:password|secret|token|\w*key)s?(?:_|\Z)|sess(?:ion)?id\Z": Look.GENERATED,
}


class Name(NamedTuple):
    text: str
    start: int
    end: int
    least: Look  # how a value that is plainly assigned to it must look, to be a secret

    @property
    def is_one_word(self) -> bool:
        return bool(compiled(_WORD).fullmatch(self.text))


def find(text: str, lowered: str) -> Iterator[Name]:
    for stem in _STEM.finditer(lowered):
        start, end = stem.span()
        if lead := compiled(_LEAD).search(text[max(0, start - 40) : start]):
            start -= len(lead[0])
        least = _least_look(text[start:end])
        if least is not None:
            yield Name(text[start:end], start, end, least)
    if not text.isascii():
        for word in compiled(_OUTSIDE_ASCII).finditer(text):
            yield Name("password", *word.span(), Look.CHOSEN)


@lru_cache(maxsize=4096)
def _least_look(name: str) -> Look | None:
    """None if the name is no secret's."""
    words = compiled(_WHICH).sub("", "_".join(compiled(_WORD).findall(name)).lower())
    if compiled(_NO_SECRET).search(words):
        return None
    for pattern, least in _LEAST_LOOK.items():
        if compiled(pattern).search(words):
            return least
    return None
