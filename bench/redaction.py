"""Redaction, measured both ways: made-up secrets that are masked, and harmless lines that are changed.

usage: python -m bench.redaction FOLDER... [--show]

Every line of every text file in the folders counts as harmless, and so does each line of a repository's
commit messages. A password in a repository's own tests therefore counts against redaction.
"""

import argparse
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from bench.made_up_secrets import samples, survives
from cortex_memory.protocol.redaction import redact

CORPORA = ["secret_shapes.txt", "secret_shapes_held_out.txt"]
EACH = 40


def texts(folder: Path) -> Iterator[str]:
    for file in sorted(folder.rglob("*")):
        if file.is_file() and ".git" not in file.parts and b"\0" not in (content := file.read_bytes()):
            yield content.decode(errors="replace")
    if (folder / ".git").exists():
        log = subprocess.run(["git", "-C", folder, "log", "--format=%B"], capture_output=True, check=True)
        yield log.stdout.decode(errors="replace")


def measure_secrets(corpus: str, show: bool) -> None:
    made = list(samples(corpus, EACH))
    missed = {text: shape for shape, text, secret in made if survives(secret, redact(text))}
    print(f"{corpus}: {1 - len(missed) / len(made):.1%} of {len(made):,} secrets masked")
    if show:
        examples = {shape: text for text, shape in missed.items()}
        for shape, count in Counter(missed.values()).most_common():
            print(f"  {count:3} of {EACH}  {examples[shape]!r}")


def measure_harmless(folder: Path, show: bool) -> None:
    lines = [line for text in texts(folder) for line in text.splitlines() if line.strip()]
    changed = [line for line in lines if redact(line) != line]
    rate = 5000 * len(changed) / len(lines)
    print(f"{folder.name}: {len(changed)} of {len(lines):,} lines changed, {rate:.2f} in 5,000")
    if show:
        for line, count in Counter(changed).most_common():
            print(f"  {count:3}  {line.strip()[:150]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true", help="List what was missed or changed.")
    arguments = parser.parse_args()
    for corpus in CORPORA:
        measure_secrets(corpus, arguments.show)
    for folder in arguments.folders:
        measure_harmless(folder, arguments.show)


if __name__ == "__main__":
    main()
