"""Secrets with no name: after a short flag, in a call's arguments, or too random to be anything else."""

from collections.abc import Iterator

from cortex_memory.protocol.redaction.looks import (
    MORE_THAN_WORDS,
    OTHER_THING,
    QUOTE,
    Look,
    Span,
    compiled,
    has_long_word,
    has_words,
    is_like_password,
    is_wordy,
    look,
)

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
    "identified ": r"(?i:with \w{1,40} )?(?:(?i:by) (?=\\?['\"])|BY (?!PASSWORD))",
    "rabbitmqctl ": r"(?:add_user|change_password) \S{1,60}+ ",
    "ssh-keygen": rf"{_REST} -N ",
    "7z ": rf"{_REST} -p",
    "sudo -s": r" [^\n|<]{1,200}+<<< ?",
    "securestring ": r"(?:-String )?(?=\\?['\"])",
    "echo ": rf"(?=[^\n|]{{1,200}}+\|{_REST}(?:password-stdin|chpasswd|sudo -S))(?:-n )?(?:{_USER})?",
}
_WITHOUT_FLAG = ("identified ", "securestring ", "chpasswd", "net user ", ":5432:", "rabbitmqctl ")
_COMMAND = "|".join(_COMMANDS)
_ARGUMENT = rf"(?P<quote>{QUOTE})(?P<quoted>[^\n]{{1,200}}?)(?P=quote)|(?P<bare>[^\s\"'`\\;]{{1,200}}+)"
# Any other command's -p takes a password if the word looks like one. These take a folder or a package.
_ANY_FLAG = rf" (?:-[pP] |-pw |/p[ :])(?:{QUOTE})?([^\s\"'`\\]{{8,200}}+)"
_NO_PASSWORD = r"\b(?:mkdir|cargo|git|compose|pytest|tsc|nix|nix-shell|install|wget|cp|scp|ps|conda|uv)\b"
# curl -u KEY:, and user:password@host:port with no scheme
_AS_USER = r" -u ([\w+/=-]{20,200}+):(?!\S)"
_BEFORE_HOST = r":(?<=\w:)(?<!mailto:)([^\s:@/\"']{8,100}+)@(?!sha\d)[\w.-]{1,100}+[:/]"

# The rest of a call up to some argument. It goes on in the next line after a bracket or a comma.
_SO_FAR = r"(?:\(|[\"']? ?[=:] ?[(\[])(?P<arguments>(?:[^\n]|(?<=[(,])\n)*+)\Z"
_SIGNING_IN = (
    r"(?:log_?in\w{0,5}|sign_?in|connect|connection|auth|authenticate|authentication|credentials?|pdo|hmac|fernet"
    r"|bind|bind_s|ftp|smtp|imap|sequelize|mysqli|crypt|hmac\.new|jwt\.[a-z]{4,6}|password_hash|hashpw"
    r"|crypt\.\w{4,12}|hash::make|(?:create|add)_?(?:super)?user|wifi\.begin|store\.load|certificate2|btoa)"
) + _SO_FAR
_TAKING_A_KEY = (
    r"(?:client|api|bot|bot\.run|stripe|init|configure|sign\w{0,10}|cipher\w{0,4}|aes\.new|serializer"
    r"|cookie\w{0,6})"
) + _SO_FAR
_LITERAL = (
    rf"[(,]\s{{0,40}}+b?(?P<quote>{QUOTE})(?:\w{{1,30}}:(?!/))?"  # perhaps after a user's name
    r"(?P<value>[^\s\"'`]{6,200}?)(?P=quote)(?=\s{0,40}+[,)\].])"
)

# A whole value, in quotes or assigned. A prefix such as `msg_` marks an id, and a long one is data.
_WHOLE_VALUE = (
    r"""(?:["'`=]|: |-[a-z] )(?![a-z][a-z\d]{1,9}[_-])([\w+/-]{20,60}+={0,2})(?=["'`]|\\["']|\s|\Z|&)"""
)


def find(text: str, lowered: str) -> Iterator[Span]:
    if _may_hold_command(lowered):
        yield from _in_commands(text, lowered)
        yield from _after_any_flag(text)
    if '"' in text or "'" in text:
        yield from _in_calls(text, lowered)
    if "@" in text:
        pairs = compiled(_BEFORE_HOST).finditer(text)
        yield from (pair.span(1) for pair in pairs if is_like_password(pair[1]))
    if has_long_word(text):
        yield from _by_look_alone(text)


def _may_hold_command(lowered: str) -> bool:
    for command in _WITHOUT_FLAG:
        if command in lowered:
            return True
    return " /p" in lowered or bool(compiled(" --?[a-z]").search(lowered))


def _in_commands(text: str, lowered: str) -> Iterator[Span]:
    for command in compiled(_COMMAND).finditer(lowered):
        lead = compiled(_COMMANDS[command[0]]).match(text, command.end())
        if lead and (argument := compiled(_ARGUMENT).match(text, lead.end())):
            group = "bare" if argument["bare"] else "quoted"
            least = Look.CHOSEN if command[0] == " -u " else Look.PLAIN  # mysql -u ann -p DATABASE
            if look(argument[group]) >= least:
                yield argument.span(group)


def _after_any_flag(text: str) -> Iterator[Span]:
    for flag in compiled(_ANY_FLAG).finditer(text):
        if is_like_password(flag[1]) and not compiled(_NO_PASSWORD).search(_line_before(text, flag.start())):
            yield flag.span(1)
    for user in compiled(_AS_USER).finditer(text):
        if look(user[1]) == Look.GENERATED:
            yield user.span(1)


def _in_calls(text: str, lowered: str) -> Iterator[Span]:
    for literal in compiled(_LITERAL).finditer(text):
        value = literal["value"]
        if not compiled(MORE_THAN_WORDS).search(value) or look(value) < Look.CHOSEN:
            continue
        is_generated = look(value) == Look.GENERATED
        before = lowered[max(0, literal.start() - 200) : literal.start() + 1]
        if call := compiled(_SIGNING_IN).search(before):
            is_first = not call["arguments"]  # as in login("ann", "..."), which is seldom the password
            if is_generated or not is_first or is_like_password(value):
                yield literal.span("value")
        elif is_generated and compiled(_TAKING_A_KEY).search(before):
            yield literal.span("value")


def _by_look_alone(text: str) -> Iterator[Span]:
    for found in compiled(_WHOLE_VALUE).finditer(text):
        if _is_random(found[1]) and not compiled(OTHER_THING).search(_line_before(text, found.start(1))):
            yield found.span(1)


def _is_random(value: str) -> bool:
    """Letters of both cases and digits, with few words among them. In one case it could be a sha."""
    if not compiled(r"(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z]\d+[A-Za-z])").match(value) or is_wordy(value):
        return False
    return not has_words(value) and look(value) == Look.GENERATED


def _line_before(text: str, position: int) -> str:
    return text[max(0, position - 80) : position].rpartition("\n")[2]
