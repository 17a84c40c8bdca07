"""`python -m e2e.fuzzing.capped TARGET ROUNDS` feeds one parser, in a process whose memory is capped.

The cap on time counts CPU, so a busy machine fails nothing. It is there to catch a hang, not to time.
"""

import re
import resource
import signal
import sys
import tempfile
import traceback
from itertools import chain
from pathlib import Path

from e2e.fuzzing.damage import damaged_texts, flooded_texts
from e2e.fuzzing.targets import TARGETS

SECONDS = 5  # for one input
BYTES = 1 << 30


class OutOfTime(BaseException):
    """Not an Exception, which a parser might catch."""


def _stop(*_):
    raise OutOfTime


def main(name, rounds):
    target, failures = TARGETS[name], 0
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    signal.signal(signal.SIGPROF, _stop)
    with tempfile.TemporaryDirectory() as folder:
        for good in target.examples:
            assert target.read(good, Path(folder)), f"an example gives nothing: {good!r}"
            floods = flooded_texts(good, 5 * rounds, target.flood)
            for text in chain(damaged_texts(good, 40 * rounds), floods):
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                try:
                    target.read(text, Path(folder))
                except target.refusals:
                    pass
                except (Exception, OutOfTime):
                    signal.setitimer(signal.ITIMER_PROF, 0)
                    failures += 1
                    print(f"{_short(text)!r}\n{traceback.format_exc(limit=-3)}")
                signal.setitimer(signal.ITIMER_PROF, 0)
    return failures


def _short(text):
    return re.sub(r"(?s)(.{1,31}?)\1{50,}", r"<<many: \1>>", text)[:1500]


if __name__ == "__main__":
    sys.exit(bool(main(sys.argv[1], int(sys.argv[2]))))
