"""Passwords that a command takes after a short flag, or that a call takes by position."""

from collections.abc import Iterator

from cortex_memory.protocol.redaction.looks import QUOTE, Look, Span, compiled, look

_REST = r"(?:[^\n|;]|(?<=\\)\n){0,300}?"  # of one command, up to the flag
_USER = rf"(?:{QUOTE})?[^\s:\"']{{0,100}}+:"
# A command in lower case, and what stands between it and its password.
_COMMANDS = {
    "curl ": rf"{_REST}(?<= )(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_USER}",
    "mysql": rf"{_REST} -p",
    "mariadb": rf"{_REST} -p",
    " -u ": r"[A-Za-z_$\"]\S{0,60}+ -p ?(?![\d:]++\s)",  # any command; a port is no password
    "redis-cli": rf"{_REST} -a ",
    "lftp ": rf"{_REST}(?<= )-u [\w.@-]{{1,60}},",
    "openssl ": rf"{_REST}(?<= )-[kK] ",
    "sshpass": r" -p ?",
    "login ": rf"{_REST}(?<= )-p ",
    "http ": rf"{_REST}(?<= )(?:-a|--auth) {_USER}",
    "net user ": r"\S{1,60}+ ",
    ":5432:": r"[\w*-]{1,60}+:[\w*-]{1,60}+:",  # a line of .pgpass
    "sqlcmd": rf"{_REST} -P ?",
    "zip ": rf"{_REST}(?<= )-P ",
    "ldap": rf"[a-z]{{3,8}}(?= ){_REST} -w ",
    "htpasswd": r" -\w{0,4}b\w{0,4} \S{1,100}+ \S{1,100}+ ",
    "smbclient": rf"{_REST} -U ?[\w\\/]{{1,60}}%",
    "identified ": r"(?i:with \w{1,40} )?(?i:by) (?=\\?['\"])",
    "securestring ": r"(?:-String )?(?=\\?['\"])",
    "echo ": rf"(?=[^\n|]{{1,200}}+\|{_REST}(?:password-stdin|chpasswd|sudo -S))(?:-n )?(?:{_USER})?",
}
_WITHOUT_FLAG = ("identified ", "securestring ", "chpasswd", "net user ", ":5432:")
_COMMAND = "|".join(_COMMANDS)
_ARGUMENT = rf"(?P<quote>{QUOTE})(?P<quoted>[^\n]{{1,200}}?)(?P=quote)|(?P<bare>[^\s\"'`\\]{{1,200}}+)"

_SIGNING_IN = (
    r"(?:login|signin|connect|connection|auth|authenticate|authentication|credentials?|pdo|hmac|fernet"
    r"|bind|bind_s|ftp|smtp|imap|sequelize|mysqli|crypt|(?P<service>client|api|bot|stripe)"
    r"|hmac\.new|jwt\.[a-z]{4,6})(?:\(|[\"']? ?[=:] ?[(\[])"
)
_LITERAL = rf"(?:, ?|(?<=\())b?(?P<quote>{QUOTE})(?P<value>[^\s\"'`]{{6,200}}?)(?P=quote)(?= ?[,)\].])"


def find(text: str, lowered: str) -> Iterator[Span]:
    if _may_hold_command(lowered):
        yield from _in_commands(text, lowered)
    if ('"' in text or "'" in text) and compiled(_LITERAL).search(text):
        yield from _in_calls(text, lowered)


def _may_hold_command(lowered: str) -> bool:
    for command in _WITHOUT_FLAG:
        if command in lowered:
            return True
    return " -" in lowered and bool(compiled(" --?[a-z]").search(lowered))


def _in_commands(text: str, lowered: str) -> Iterator[Span]:
    for command in compiled(_COMMAND).finditer(lowered):
        lead = compiled(_COMMANDS[command[0]]).match(text, command.end())
        if lead and (argument := compiled(_ARGUMENT).match(text, lead.end())):
            group = "bare" if argument["bare"] else "quoted"
            least = Look.CHOSEN if command[0] == " -u " else Look.PLAIN  # mysql -u ann -p DATABASE
            if look(argument[group]) >= least:
                yield argument.span(group)


def _in_calls(text: str, lowered: str) -> Iterator[Span]:
    for call in compiled(_SIGNING_IN).finditer(lowered):
        start = call.end()
        line = text[start : start + 300].partition("\n")[0]
        for literal in compiled(_LITERAL).finditer(text, start, start + len(line)):
            # As in login("ann", "..."), the first argument is seldom the password.
            least = Look.GENERATED if literal.start() == start or call["service"] else Look.CHOSEN
            if look(literal["value"]) >= least:
                yield literal.span("value")
