"""How much a value looks like a secret, whatever it is called."""

import re
import string
from enum import IntEnum
from functools import cache
from itertools import pairwise

MASK = "[REDACTED]"
QUOTE = r"""\\?["'`]"""  # perhaps inside a JSON string
MORE_THAN_WORDS = r"[\d!@#^&*+~]|[a-z][A-Z]"  # a quick test, which spares most text the slower ones
Span = tuple[int, int]

compiled = cache(re.compile)
"""Patterns are compiled when first needed: a hook starts anew each time, and needs few of them."""


class Look(IntEnum):
    HARMLESS = 0  # a placeholder, a reference or an example: ${TOKEN}, /run/secret, your-api-key
    PLAIN = 1  # words: hunter, correct horse battery
    CHOSEN = 2  # what people choose as a password: hunter2, Tr0ub4dor&3
    GENERATED = 3  # what programs make: long, and with no words in it


# Nine in ten of the letter pairs in English and in identifiers, and three in ten of those in random text.
_COMMON_PAIRS = frozenset(
    re.findall(
        r"\w\w",
        """
ab ac ad ag ai ak al am an ap ar as at au ay ba be bi bl bo bu ca ce ch ci ck cl co cr ct cu da dd de
di do ds du ea ec ed ee ef eg el em en ep er es et ev ex fa fe ff fi fl fo fr fu ge gi gr gs ha he hi
ho ia ib ic id ie if ig il im in io ip ir is it iv iz ke la ld le li ll lo ls lt lu ly ma mb me mi mo
mp ms na nc nd ne nf ng ni nn no ns nt nu nv ob oc od of ol om on oo op or os ot ou ov ow pa pe pi pl
po pp pr pt pu qu ra rc rd re rg ri rl rm rn ro rr rs rt ru ry sa sc se sh si sl so sp ss st su sy ta
tc te th ti tl to tr ts tt tu ty ub ue ui ul um un up ur us ut va ve vi wa we wi xt yp ze""",
    )
)
_AS_X = bytes.maketrans(f"{string.ascii_letters}{string.digits}_+-".encode(), b"x" * 65)
_RUN = re.compile(r"[A-Za-z0-9]+")
_TOKEN = r"(?a)[\w+/=.~:|%-]{16,}"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_REFERENCE = r"""(?x)
      \$[{(] | \$[A-Za-z_:]+\d?(?:\W|\Z) | \$\d\Z | \{[{%] | \#\{ | <%     # a variable, or a template
    | \{[\w.:!\[\]'"()-]*\} | %[\d.*]*[sdrvq]\b | %[({] | %\w+[%\[] | %[A-Z]{4} | %[A-Z]+\Z | @\w+@\Z
    | <.*>\Z | \[.*\]\Z | __\w+__\Z                                    # <token>, [PAD], __TOKEN__
    | (?:~|\.\.?)/ | [A-Za-z]:\\ | [a-z]{2,10}:// | arn: | ENC[(\[]    # where the secret is kept
    | --[a-z][a-z\d-]*(?:=|\Z) | -[a-z]+\Z | \d?>                        # the next flag, or a redirection
    | \#[a-z]+\Z | \#[\dA-Fa-f]{6}\Z | .{0,80}\[[^\]]{0,40}(?:\w-\w|\\\w)       # #ifdef, a colour, a pattern
    """
_ELIDED = r"\*\*\*|\.\.\.|…|xxxx|XXXX|\$\{|\{\{|\[REDACTED"
_FILE_OR_ADDRESS = (
    r"/.*|(?:[\w.-]+/){2,}[\w.-]*|[\w./-]+\.[a-z]{2,4}"  # a path, or a host
    r"|[\w.-]+:\d{2,5}|[\w.+-]+@[\w-]+\.[a-z.]+|\d+\.\d+\.\d.*"  # with a port; mail; a version
)
_EXAMPLE = (
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|api|access|auth|client|user(?:name)?|name|admin|root"
    r"|my|your|our|the|some|an?|new|old|other|wrong|bad|invalid|test(?:ing)?|example|sample|dummy|fake|mock"
    r"|word|foo|bar|baz|abc|xyz|here|goes|change|me|it|this|replace|insert|placeholder|todo|redacted|hidden|masked|value"
    r"|none|null|nil|true|false|undefined|empty|required|optional|string|boolean|str|text|bearer|basic|not|set|no|yes"
    r"|123(?:45?6?)?|\d(?!\d)|[ _.:;?-])++"
)
# Names that have digits in them: AWS4-HMAC-SHA256, us-east-1, gpt-4o-mini
_CONSTANT = r"[A-Z]+\d{0,2}(?:[_-][A-Z]+\d{0,3})+|[a-z]+\d?(?:[_.-](?:[a-z]+\d?|\d[a-z]?))+"
_TECHNICAL = (
    r"(?:sha|md|utf|base|u?int|float|aes|rsa|ed|pkcs|ipv|oauth|http|tls|ssl|ssh|socks|(?<![a-z])(?:[hre]s|x|v))"
    r"[_-]?\d+|\b0x\w+"
)

# Before a value, these say what else is long and random: hashes, ids, public keys, answers to a challenge.
OTHER_THING = (
    r"(?i:sha\d|md5|hash\b|digest|ntlm|negotiate|nonce|sum|print\b|commit|public|pubkey|websocket|etag|cursor"
    r"|(?:\b|_|u|client|key)(?<!by\.)ids?\b|ssh-r|://[^\s?]*\Z|(?:session|request|trace|run|job|build) \Z)"
    r"|[a-z]I[dD]s?\b"
)
_NOT_A_PASSWORD = r"""(?x)
      (?i:\b(?:issue|bug|pr|rfc|test|unit|tool|lib|line|python|win|iso|cp|gh|port|error|step|cve|ed))[_-]?\d
    | \A[A-Z\d_-]+\Z | \A[\da-f]+\Z | \d{4}-\d\d                # a constant, a sha, a date
    | [./] | \A[-@$%&*\#] | %[0-9A-F]{2} | a-z                 # a path, a flag, an escape, a pattern
    | (?i:passw(?:or)?d|token|key|b64)_?\d?\Z                       # the second field of a form
    """


def look(value: str) -> Look:
    if len(value) < 4 or compiled(_REFERENCE).match(value) or compiled(_ELIDED).search(value):
        return Look.HARMLESS
    if is_generated(value):
        return Look.GENERATED
    lowered = value.lower()
    if (
        compiled(_EXAMPLE).fullmatch(lowered)
        or compiled(_FILE_OR_ADDRESS).fullmatch(value)
        or not _RUN.search(value)
    ):
        return Look.HARMLESS
    if len(value) < 6 or re.search(r"\s", value) or not re.search("[a-z]", lowered):
        return Look.PLAIN
    if compiled(_CONSTANT).fullmatch(value):
        return Look.PLAIN
    if re.search(r"[\d!@#$%^&*+?~]", compiled(_TECHNICAL).sub("", lowered)):
        return Look.CHOSEN
    if re.fullmatch("[A-Za-z]{8,}=*", value) and not is_wordy(value):
        return Look.CHOSEN
    return Look.PLAIN


def is_like_password(word: str, is_pointed_at: bool = True) -> bool:
    """Stricter than `Look.CHOSEN`, for a word that no name leads to.

    In the middle of a sentence, maple42 is likelier a user, a host or a branch. Something must point at it.
    """
    if look(word) < Look.CHOSEN or compiled(_NOT_A_PASSWORD).search(word):
        return False
    has_digit = bool(re.search(r"\d", word))
    if has_digit and is_pointed_at:
        return True
    if word in (word.lower(), word.upper()):
        return False
    if has_digit and re.search(r"\w[!@#$%^&*]", word):
        return True
    return "_" not in word and len(word) >= 10 and not is_wordy(word)


def is_like_id(value: str) -> bool:
    """A UUID, or a sha that may be cut short. 32 digits are more often a key."""
    return len(value) != 32 and bool(compiled(f"{_UUID}|[0-9a-f]{{7,40}}").fullmatch(value))


def has_long_word(text: str) -> bool:
    """Whether 15 letters, digits or dashes stand in a row, as in any key. Quicker than a pattern."""
    return b"x" * 15 in text.encode("ascii", "replace").translate(_AS_X)


def is_generated(value: str) -> bool:
    if not compiled(_TOKEN).fullmatch(value):
        return False
    if compiled(_UUID).search(value):
        return True
    # One random stretch is enough: many keys begin with words, such as "live_secret_".
    for run in _RUN.findall(value[:400]):
        if len(run) >= 16 and not run.isdigit() and len(set(run)) > 5 and not is_wordy(run):
            return True
    # In base64, the signs break a key into short stretches.
    is_mixed = re.search("[a-z][A-Z]", value) and re.search(r"[A-Za-z]\d|\d[A-Za-z]", value)
    return bool(is_mixed) and not is_wordy(value)


def has_words(value: str) -> bool:
    """Whether words make up a third of it, as in an identifier with acronyms: `getElementByIdV2AndHTML5`."""
    words = filter(is_wordy, compiled("[A-Z]?[a-z]{3,}").findall(value))
    return 3 * sum(map(len, words)) >= len(value)


def is_wordy(value: str) -> bool:
    """Whether it reads as words, as `fixLoginLoop` does and `x7KqPz0dWm` does not."""
    natural = unnatural = 0
    for run in _RUN.findall(value[:80]):
        for first, second in pairwise(run):
            if first.isdigit() and second.isdigit():
                continue
            starts_word = first.islower() and second.isupper()
            if not starts_word and (first + second).lower() in _COMMON_PAIRS:
                natural += 1
            else:
                unnatural += 1
    return natural >= unnatural
