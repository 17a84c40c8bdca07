"""Files that exist to hold secrets. No line of one is kept in a diff, whatever it looks like."""

import re

from cortex_memory.protocol.redaction.looks import MASK

_SECRET_FILE = r"""(?ix) (?:^|/) (?:
      \.env(?:[._-][\w.-]+)? | [\w.-]+\.env | \.envrc | \.dev\.vars | \.flaskenv
    | [._]netrc | \.pgpass | \.my\.cnf | \.npmrc | \.pypirc | \.?htpasswd | \.git-credentials | \.s3cfg
    | \.dockercfg | \.docker/config\.json | \.kube/config | kubeconfig | \.vault[_-](?:token|pass\w*)
    | id_(?:rsa|dsa|ecdsa|ed25519) | [^/]+\.(?:key|pem|p8|p12|pfx|ppk|jks|keystore|tfstate|tfstate\.backup)
    | (?:terraform|secrets?)(?:\.auto)?\.tfvars | (?:service[_-]?account|client_secret)[\w.-]*\.json
    | \.?(?:secrets?|credentials) (?:(?:\.\w+)?\.(?:json|ya?ml|toml|ini|properties))?
) \Z"""
_TEMPLATE = r"(?i)[._-](?:example|sample|template|tmpl|dist)(?:\.\w+)?\Z|\.(?:[jt]s|py|md)\Z"
_HEADER = r"(?m)^--- ([^\n]*+)\n\+\+\+ ([^\n]*+)\n"
# Every line of a file's hunks. An editor may have stripped the space from an empty one.
_HUNKS = r"@@[^\n]*+(?:(?:\r?\n)++(?!--- [^\n]*+\n\+\+\+ )[-+@ \\][^\n]*+)*+"
_LEFT_OUT = f"{MASK} This file exists to hold secrets, so its lines are left out."


def holds_secrets(path: str) -> bool:
    path = path[-200:]
    return bool(re.search(_SECRET_FILE, path)) and not re.search(_TEMPLATE, path)


def without_secret_files(text: str) -> str:
    """`text` without the hunks of such files, in any diff that it holds."""
    if "\n+++ " not in text:
        return text
    pieces, done = [], 0
    for header in re.finditer(_HEADER, text):
        # git quotes an unusual path, and diff puts a time after a tab.
        paths = [named.partition("\t")[0].strip('"\r') for named in header.groups()]
        if any(map(holds_secrets, paths)) and (hunks := re.compile(_HUNKS).match(text, header.end())):
            pieces += [text[done : hunks.start()], _LEFT_OUT]
            done = hunks.end()
    return "".join(pieces) + text[done:]
