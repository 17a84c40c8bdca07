"""Secrets that are known by their name: `API_KEY = "..."`, `--password ...`, "the token is ...".

The less a name and the way to its value say, the more the value must look like a secret. Any word in
`password = "..."` is one. In `key = "..."`, only a generated value is.
"""

import re
from collections.abc import Iterable, Iterator

from cortex_memory.protocol.redaction.looks import QUOTE, Look, Span, compiled, is_generated, is_wordy, look
from cortex_memory.protocol.redaction.names import Name

# The ways from a name to its value. Each is tried in turn.

_CLOSE = rf"(?:{QUOTE})?"  # of a name in quotes
_GAP = r"[ \t\xa0]{0,40}+"
_BREAK = rf"{_GAP}(?:\r?\n|\\n)[-+]?{_GAP}"  # also inside a JSON string, or a diff
_TYPE = (
    r"(?:[?!]?: ?(?:&'static )?[\w&.\[\]<>?]{1,40}+(?: \| \w{1,20}+)?(?= ?=)"  # name: str | None
    r"| (?i:n?varchar2?|char) ?\(\w{1,4}\)"  # SQL
    r"|\[\w{0,20}\]| (?:As )?(?:\[\])?(?i:string|byte|text)| \{ get;[a-z; ]{0,20}\})"  # C, Go, VB and C#
)
_SIGN = r"(?::=|=>|<-|(?:\?|\|\||\?\?)?=|:(?!:)|：)"
_YAML_TAG = r"(?: !!\w{1,9}| &\w{1,40}(?= ))?"
_CONTINUED = rf"(?: [|>]-?| \(| \\)?{_BREAK}"
_ENTRY_END = r"(?:[,:]|</[\w-]{1,20}>| \{|(?: \w{1,20}=\"\w{1,20}\")?>)?"
_OTHER_LINES = rf"(?:{_BREAK}(?i:type|description|sensitive|noecho)\b[^\n]{{0,100}}+){{0,3}}{_BREAK}"
_VALUE_FIELD = rf"{_CLOSE}(?i:[\w:]{{0,9}}value|default){_CLOSE}{_GAP}[:=]{_GAP}"
_VALUE_TAG = r"<(?:string|[\w-]{0,12}value)>"
_OPERATOR = rf"{_GAP}(?:\|\||\?\?|\?:|or\b|[=!]==?)"
_NEXT_ARGUMENT = r",(?: (?:default\w{0,6}|fallback) ?[=:])?"
_CALL = r"(?:\.(?:unwrap_or|orElse|getOr|[Ee]quals)\w{0,7})?\((?:\|_?\|)?"
_WHOSE = r"(?: (?:for|of|on|to)(?: [\w.@-]{1,30}){1,3}?)?"
_IS = r"(?: (?:is|was|to|should be|will be|must be)(?: now)?:?|:)\*{0,2}"
_ATTRIBUTES = r"(?: [\w:-]{1,30}=\"[\w:.-]{0,40}\"){0,3}"
_WAYS = {
    # NAME = value; config["name"]: value; name: str = value
    "assigned": rf"{_CLOSE}\]?{_TYPE}?{_GAP}{_SIGN}{_YAML_TAG}(?:{_CONTINUED}|{_GAP})",
    # name: NAME, then value: ...; <add key="name" value="...">; variable "name" { default = ... }
    "entry": rf"{_CLOSE}{_ENTRY_END}(?:{_OTHER_LINES}|{_GAP})(?:{_VALUE_FIELD}|{_VALUE_TAG})",
    # <name>value</name>, perhaps with attributes
    "element": rf"\"?{_ATTRIBUTES}>(?:<!\[CDATA\[)?(?=[^<\n]{{1,400}}(?:</|\]\]>))",
    # ${NAME:-value}
    "shell": r":[-=]?(?=[^\s}]{1,200}\})",
    # ENV["NAME"] || "value"; password == "value"; getenv("NAME", "value"); setPassword("value")
    "in code": rf"{_CLOSE}[\])]{{0,2}}(?:{_OPERATOR}|{_NEXT_ARGUMENT}|{_CALL})(?:{_BREAK}|{_GAP})",
    # name: z.string().default("value")
    "default": rf"{_CLOSE}: [\w.()]{{1,80}}?\.default\(",
    # credentials: admin / value
    "with user": rf"{_WHOSE}{_IS} [\w.@-]{{1,40}} / ",
    # The password for staging is value; **Token**: value; | NAME | value |
    "said": rf"{_CLOSE}\*{{0,2}}(?:{_WHOSE}{_IS}| \|| ->) ",
    # --password value; #define NAME "value"; ENV NAME value
    "spaced": rf"{_CLOSE}[ \t\xa0]{{1,40}}+",
}

# Values.

_SCHEME = r"(?P<scheme>(?i:bearer|basic|token|bot|apikey|api-key|ssws) )?"
_QUOTED = (
    rf"(?P<call>(?:new )?[\w.:\[\]-]{{1,40}}(?:\( ?|(?<=String) )|[\[{{] ?)?"
    rf"(?:[bruLN@]|u8)?(?P<quote>\"\"\"|{QUOTE}){_SCHEME}"
    r"(?P<value>(?:\\\\|\\(?!(?P=quote))|\\(?P=quote)(?=\w)|[^\\\n]){0,4000}?)(?P=quote)"
)
_CONVERSION = r"\A(?:new )?[A-Z]\w*(?:::\w+)?\(|byte|[Ss]ecret\(|SecureString|\A[\[{]"
# An unquoted value ends at a space, or where the next field of a query, a connection string or XML begins.
_NEXT_FIELD = r"[;&?][A-Za-z_ ]{2,30}=|,\w{1,40}[:=]|</|\]\]>|\)\]|\\[nr\"']"
_BARE = rf"{_SCHEME}(?P<value>(?:(?!{_NEXT_FIELD})[^\s\"'`]){{1,4000}}+)"
_EXPRESSION = r"[-&*!@$:]*+[A-Za-z_]\w*+(?:(?:\??\.|->|::)[A-Za-z_]\w*+|[(\[<{,])"
_VARIABLE = r"[-&*!@$:]*[A-Za-z_]\w*[?*]?"


def find(text: str, names: Iterable[Name]) -> Iterator[Span]:
    start = end = 0  # of the last name's value, in which no name counts
    for name in names:
        if start < name.end <= end:
            continue
        if span := _after(text, name):
            yield span
            start, end = span
        elif assignment := compiled(_WAYS["assigned"] + _BARE).match(text, name.end):
            # Of a harmless value that runs on, as in key=key=key=..., only the end is searched for names.
            start, end = name.end, assignment.end() - 50


def _after(text: str, name: Name) -> Span | None:
    for way, pattern in _WAYS.items():
        link = compiled(pattern).match(text, name.end)
        if link and (span := _value(text, name, way, link)):
            return span
    return None


def _value(text: str, named: Name, way: str, link: re.Match[str]) -> Span | None:
    """The value that `link` leads to, if it is a secret."""
    name, least = named.text, named.least
    if found := compiled(_QUOTED).match(text, link.end()):
        value = found["value"]
        is_plainly_set = not found["call"] and _sets_quoted(name, way)
        if "\\" in value and not is_plainly_set:
            return None  # a pattern, or a test of escapes
        if found["call"] and not compiled(_CONVERSION).search(found["call"]):
            least = Look.GENERATED  # such a call is likelier to look the secret up by this text
    elif way != "in code" and (found := compiled(_BARE).match(text, link.end())):
        value = _trimmed(found["value"], way)
        after = text[found.start("value") + len(value) : found.end() + 1]
        if _is_code(value, link[0], after):
            return None
        is_plainly_set = _sets_bare(name, way, link[0], value, after)
    else:
        return None

    if found["scheme"] and "auth" in name.lower():
        least = Look.CHOSEN
    elif way in ("spaced", "said") and least > Look.PLAIN and named.is_one_word:
        least = Look.GENERATED  # "pass", "token" and "credentials" are words of any sentence
    elif name == "PASS" and ":" in link[0]:
        least = Look.GENERATED  # a test's result
    elif not is_plainly_set or _is_label(value):
        least = max(least, Look.CHOSEN)
    elif link[0] == "=" and name.isupper() and least == Look.CHOSEN and "PASS" in name:
        least = Look.PLAIN  # DB_PASS=word

    if name.lower() in ("key", "session") and link[0] != "=" and compiled(r"[0-9a-f-]+").fullmatch(value):
        return None  # far more often a sha or an id than a secret
    is_set_off = found.re.pattern == _QUOTED or name.startswith("-") or link[0] == "="
    if least == Look.CHOSEN and is_set_off and _is_passphrase(value):
        least = Look.PLAIN
    if look(value) < least:
        return None
    return found.start("value"), found.start("value") + len(value)


def _sets_quoted(name: str, way: str) -> bool:
    if way == "spaced":
        return name.startswith("-") or name.isupper()  # a flag, #define, or SQL
    return way in ("assigned", "entry")


def _sets_bare(name: str, way: str, link: str, value: str, after: str) -> bool:
    """Whether an unquoted value is written as only a setting is, and neither code nor prose."""
    if way in ("element", "entry"):
        return True
    if way == "shell":
        return link != ":"
    if way != "assigned":
        return False
    if link == "=":
        return name.isupper() or not after.strip()
    # In YAML or INI, only a long phrase that ends its line: correct-horse-battery
    is_phrase = value.count("-") >= 2 or (len(value) >= 14 and value.islower())
    return is_phrase and after in ("", "\r", "\n")


def _trimmed(value: str, way: str) -> str:
    """Without the punctuation of the code or sentence around it."""
    if way == "shell":
        return value.partition("}")[0]
    if way == "element":
        return value
    value = value.rstrip(",;:.)]}")
    if way in ("spaced", "said") and (word := value.strip("!?*:.")).isalpha():
        return word if value.startswith(word) else ""  # or else it is a word in bold
    return value


def _is_code(value: str, link: str, after: str) -> bool:
    """Whether an unquoted value is an expression or a variable."""
    if is_generated(value):
        return False
    if link.isspace() and value.startswith(("*", "&")):  # C's user_pwd *next
        return True
    if value.startswith(("(", "[", "{", "<", "\\", "!(", "!0", "!1", "1*")):
        return is_wordy(value) or link.lstrip("\\\"'`").isspace()
    if expression := compiled(_EXPRESSION).match(value):
        is_closed = ")" in value + after or "]" in value + after
        return is_wordy(expression[0]) or (value[:1].isalpha() and is_closed)
    if link == "=" or not compiled(_VARIABLE).fullmatch(value) or not is_wordy(value):
        return False
    ends_statement = after.startswith((",", ";", ")", "}")) and link.strip() in ("=", ":", "=>", ":=")
    is_numbered = value[-2:].isdigit()  # as maple42 is, and variables seldom are
    return (ends_statement and not is_numbered) or not value[0].isalpha()


def _is_passphrase(value: str) -> bool:
    """As correct-horse-battery is, and same-origin and my-db-secret are not."""
    return bool(compiled("[a-z]{3,}(?:-[a-z]{3,}){2,}").fullmatch(value)) and not _is_label(value)


def _is_label(value: str) -> bool:
    """Whether plain words are a label, a message or the name of a secret, as "Password:" or "db_password"."""
    if compiled(r"(?i)pass|pwd|secret|token|key|cred|auth|[_(\[]|\A\s|[\s:.?]\Z|[^\x00-\x7f]").search(value):
        return True
    if " " in value:  # a passphrase is several words, all in lower case
        return not value.islower() or value.count(" ") < 2
    if value.isdigit():
        return len(value) < 6
    return value.istitle()
