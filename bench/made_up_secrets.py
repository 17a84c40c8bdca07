"""Made-up secrets in the shapes of real code and configuration. Every value comes from a seeded generator.

In a shape, § is the secret and ¤ is a name for it: ¤U in UPPER_CASE, ¤s in snake_case, ¤c in camelCase,
¤P in PascalCase and ¤k in kebab-case. A shape that begins with "pw " takes a password, one with "key " a
key, and any other takes both.
"""

import base64
import random
import re
import string
import uuid
from collections.abc import Iterator
from pathlib import Path

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
WORDS = re.findall(r"\w+", "amber falcon river maple winter copper tiger harbor velvet rocket meadow pepper")
PASSWORD_NAMES = ["password", "db password", "admin password", "smtp pass", "redis passwd", "passphrase"]
KEY_NAMES = [
    *("api key", "secret key", "client secret", "access token", "auth token", "token", "jwt secret"),
    *("stripe key", "webhook secret", "encryption key", "secret access key", "mailgun key"),
]
# A provider's prefix, its alphabet and its length.
PROVIDERS = [
    ("ghp_", ALNUM, 36),
    ("github_pat_", ALNUM + "_", 82),
    ("glpat-", ALNUM + "-_", 20),
    ("sk-", ALNUM, 48),
    ("sk-proj-", ALNUM + "-_", 100),
    ("sk_live_", ALNUM, 24),
    ("xoxb-", ALNUM, 40),
    ("AKIA", string.ascii_uppercase + "234567", 16),
    ("AIza", ALNUM + "-_", 35),
    ("hf_", string.ascii_letters, 34),
    ("npm_", ALNUM, 36),
    ("shpat_", HEX, 32),
]


def drawn(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def password(rng: random.Random) -> str:
    first, second, third = rng.sample(WORDS, 3)
    return rng.choice(
        [
            f"{first}{rng.randrange(10, 9999)}",
            f"{first.title()}{second.title()}{rng.randrange(10, 99)}!",
            f"{first}-{second}-{third}-{rng.randrange(10, 99)}",
            f"{first.title()}_{rng.randrange(1990, 2030)}".replace("e", "3").replace("o", "0"),
            drawn(rng, ALNUM, rng.randrange(10, 25)),
            drawn(rng, ALNUM, 2) + drawn(rng, ALNUM + "!#%^*+", rng.randrange(10, 20)),
        ]
    )


def key(rng: random.Random) -> str:
    prefix, alphabet, length = rng.choice(PROVIDERS)
    return rng.choice(
        [
            drawn(rng, HEX, rng.choice([32, 40, 64])),
            drawn(rng, ALNUM, rng.choice([20, 24, 32, 40])),
            drawn(rng, string.ascii_lowercase + string.digits, 32),
            base64.b64encode(rng.randbytes(rng.choice([24, 30, 32]))).decode(),
            base64.urlsafe_b64encode(rng.randbytes(32)).decode().rstrip("="),
            str(uuid.UUID(int=rng.getrandbits(128), version=4)),
            prefix + drawn(rng, alphabet, length),
        ]
    )


def spelled(shape: str, name: str) -> str:
    words = name.split()
    pascal = "".join(word.title() for word in words)
    spellings = {
        "U": "_".join(words).upper(),
        "s": "_".join(words),
        "c": words[0] + pascal[len(words[0]) :],
        "P": pascal,
        "k": "-".join(words),
    }
    return re.sub("¤(.)", lambda found: spellings[found[1]], shape)


def samples(file: str, each: int, seed: int = 1) -> Iterator[tuple[str, str, str]]:
    """Each shape of `file`, a text in that shape, and the secret in it. ¶ in a shape is a line break."""
    rng = random.Random(seed)
    for shape in Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines():
        if not shape or shape.startswith("## "):
            continue
        takes, _, rest = shape.partition(" ")
        if takes not in ("pw", "key"):
            takes, rest = "", shape
        for _ in range(each):
            if (takes or rng.choice(["pw", "key"])) == "pw":
                name, secret = rng.choice(PASSWORD_NAMES), password(rng)
            else:
                name, secret = rng.choice(KEY_NAMES), key(rng)
            yield shape, spelled(rest, name).replace("¶", "\n").replace("§", secret), secret


def survives(secret: str, text: str) -> bool:
    """Whether any six characters in a row of the secret are still there."""
    return any(secret[start : start + 6] in text for start in range(len(secret) - 5))
