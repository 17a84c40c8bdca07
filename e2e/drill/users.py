"""Writers and a subscriber that behave as the docs tell them to."""

import contextlib
import hashlib
import itertools
import json
import random
import threading
from collections import Counter

import redis

from cortex_memory.protocol.errors import CortexError, Unavailable
from cortex_memory.protocol.events import channel
from tests.filling import lines

PROJECT = "drill"
IMPORTERS = 2  # of the writers, those who send their writes as lines of an import
LINES = 40


def word(writer, number):
    """One that no other write holds, so that a search for it has one right answer."""
    return f"{writer:02}{number:06}".translate(str.maketrans("0123456789", "bcfghjkmpq"))


def draft(title, change):
    sha = hashlib.sha1(title.encode()).hexdigest()
    if change:
        return {"kind": "change", "repository": "shop", "sha": sha, "what": title, "files": ["pay.py"]}
    return {"kind": "knowledge", "title": title, "body": f"Learnt at {sha}.", "request_id": title}


class Users:
    def __init__(self, site):
        self.site = site
        self.acknowledged = {}  # by title, the id in the reply. An import names none
        self.changes = set()  # titles
        self.refusals = Counter()
        self.heard = []  # (seq, title)
        self.enough, self.over = threading.Event(), threading.Event()

    def write(self, writer):
        """Changes and keyless notes in turn, each repeated through either daemon until it is acknowledged."""
        choose = random.Random(writer).choice
        with self.site.homes[0].client(PROJECT) as first, self.site.homes[1].client(PROJECT) as second:
            for number in itertools.takewhile(lambda _: not self.enough.is_set(), itertools.count()):
                while not self.over.is_set():
                    try:
                        cortex = choose((first, second))
                        if writer < IMPORTERS:
                            self.import_once(cortex, writer, range(number * LINES, (number + 1) * LINES))
                        else:
                            self.write_once(cortex, word(writer, number), change=number % 2)
                        break
                    except CortexError as error:
                        self.refusals[error.code] += 1
                        self.over.wait(0.2)

    def write_once(self, cortex, title, change):
        self.acknowledged[title] = cortex.write(**draft(title, change)).id
        if change:
            self.changes.add(title)

    def import_once(self, cortex, writer, numbers):
        drafts = {word(writer, number): draft(word(writer, number), number % 2) for number in numbers}
        reply = cortex.import_lines(lines(*drafts.values()))
        assert reply.stored == len(drafts), reply.refused
        self.acknowledged.update(dict.fromkeys(drafts))
        self.changes.update(title for title in drafts if drafts[title]["kind"] == "change")

    def subscribe(self):
        """On each connection: subscribe, catch up over HTTP, then listen. It never polls."""
        with self.site.homes[1].client(PROJECT) as cortex:
            while not self.over.wait(0.2):
                with contextlib.suppress(redis.RedisError, Unavailable):
                    self._listen(cortex)

    def _listen(self, cortex):
        with redis.from_url(self.site.redis.url) as server, server.pubsub() as feed:
            feed.subscribe(channel(PROJECT))
            while not self.over.is_set():
                match feed.get_message(timeout=0.2):
                    case {"type": "subscribe"}:
                        for event in cortex.events(after=self._last_seq()):
                            self.heard.append((event.seq, event.what))
                    case {"type": "message", "data": data}:
                        if (event := json.loads(data))["seq"] > self._last_seq():
                            self.heard.append((event["seq"], event["what"]))

    def _last_seq(self):
        return self.heard[-1][0] if self.heard else 0
