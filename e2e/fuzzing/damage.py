"""Ways to damage a text or a JSON value."""

import random

from tests.filling import lines

ODD_VALUES = [
    *(
        None,
        True,
        0,
        -1,
        2**31,
        2**64,
        1e308,
        float("nan"),
        "",
        " ",
        "\0",
        "\ud83d",
        "x" * 3000,
        "m_1",
        "memory",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31", "2026-01-01T00:00:00+23:00", "1900-01-01"),
    *([], [None], [[]], ["a", 1], {}, {"\0": "\ud83d"}, {"a": float("inf")}),
]
ODD_TEXTS = [
    *"\n\r\0\\\"'#:|>[]{}(-\t\u2028\u0130\u0663",
    "---\n",
    "@@ -1 +1 @@",
    "9" * 5000,
    "\\U",
    "!!",
    "\ufeff",
    *("`", "*", "~~", "<", "<!--", "/*", "//", "$(", "<<", ";", "&&", ",", " ", "\n\n"),
]


def damaged_texts(text, count=400):
    rng = random.Random(text)
    for _ in range(count):
        result = text
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(result) + 1)
            result = (
                result[:at]
                + rng.choice(ODD_TEXTS) * rng.choice([0, 1, 1, 3])
                + result[at + rng.randrange(8) :]
            )
        yield result


def damaged(value, rng):
    """`value` with one part, at any depth, replaced by an odd one."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    copy = value.copy()
    place = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[place] = damaged(copy[place], rng)
    return copy


def damaged_lines(records, count):
    rng = random.Random(1)
    return lines(*(damaged(rng.choice(records), rng) for _ in range(count)))


def flooded_texts(text, count, size):
    """A short piece is repeated to `size` characters. That finds work which grows faster than its input."""
    rng = random.Random(text)
    for _ in range(count):
        at = rng.randrange(len(text))
        piece = rng.choice([text[at : at + rng.choice([1, 2, 4, 8, 30])], rng.choice(ODD_TEXTS)])
        piece += rng.choice(["", "", " ", "\n"])
        yield text[:at] + piece * (size // len(piece)) + rng.choice([text[at:], text[at:], ""])
