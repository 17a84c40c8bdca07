"""Each step acts on the daemon, and does to the model what the docs promise."""

import asyncio
import copy
import itertools
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress

from cortex_memory.client import operations
from cortex_memory.daemon.postgres import archive
from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.home.spool import Spool
from cortex_memory.protocol.errors import Conflict
from e2e.sequences.model import TRAILER, Note, Project, body, read_export, title, word
from tests.daemons import Daemon
from tests.filling import export

NAMES = ("shop", "store", "market", "renamed")  # only a rename starts the last, so it is often free
KEYS = [
    *(("knowledge", key) for key in ("ports", "queue", None)),
    ("feature", "ports"),
    ("change", "a1" * 20),
    ("change", "b2" * 20),
]
# How often each step is taken in a round.
STEPS = {
    **{"write": 12, "edit": 5, "supersede": 4, "write_successor": 3, "forget": 3, "bring_back": 3, "say": 4},
    **{"purge": 2, "spool": 5, "deliver": 3, "export": 4, "import_": 6, "rename": 1, "merge": 2},
    **{"backup": 1, "restore": 1},
}


class NothingToDo(Exception):
    """A step has nothing to act on."""


def fields(kind, key, number):
    """A body of `POST /memories`."""
    if kind == "change":
        return {"kind": kind, "repository": "shop", "sha": key, "what": title(number), "why": body(number)}
    return {"kind": kind, "key": key, "title": title(number), "body": body(number)}


class Run(ExitStack):
    def __init__(self, dsn, folder, random):
        super().__init__()
        self.dsn, self.folder, self.random = dsn, folder, random
        self.clock = itertools.count(1)
        self.projects = defaultdict(Project)
        self.spooled = defaultdict(list)  # by project, the kind, key and number of each write that waits
        self.exports, self.backups = [], []  # each with the model as it was then

    def start(self):
        daemon = self.enter_context(Daemon(self.dsn, self.folder / "home"))
        self.clients = {name: self.enter_context(daemon.client(name)) for name in NAMES}

    def round(self):
        """Take the steps in a random order. Gives those that had something to act on."""
        steps = list(Counter(STEPS).elements())
        self.random.shuffle(steps)
        taken = set()
        for step in steps:
            self.turn_to(self.random.choice(NAMES[:-1]))
            self.now = next(self.clock)
            print(self.now, step, self.name)  # a failure shows the sequence
            with suppress(NothingToDo):
                getattr(self, step)()
                taken.add(step)
                self.check(NAMES if step in ("purge", "rename", "merge", "restore") else [self.name])
        self.check(NAMES)
        return taken

    def turn_to(self, name):
        self.name, self.cortex, self.model = name, self.clients[name], self.projects[name]

    def check(self, names):
        for name in names:
            model, found = self.projects[name], self.stored(name)
            assert found.notes == model.notes, name
            assert found.messages == model.messages, name
            for id, note in model.notes.items():
                note.key, note.successor = found.notes[id].key, found.notes[id].successor

    def stored(self, name):
        return read_export(export(self.clients[name]))

    def existing(self):
        return [project.name for project in self.cortex.projects().projects]

    def pick(self, is_wanted=lambda note: True):
        """The id and note of a memory, or two Nones."""
        notes = [(id, note) for id, note in self.model.notes.items() if is_wanted(note)]
        notes.sort(key=lambda pair: min(pair[1].wordings))  # ids are random, and the seed must decide
        return self.random.choice(notes) if notes else (None, None)

    # One memory

    def write(self):
        kind, key = self.random.choice(KEYS)
        id = self.cortex.write(**fields(kind, key, self.now)).id
        self.written(id, kind, key, self.now)

    def written(self, id, kind, key, number):
        if holder := self.model.holder(kind, key):
            assert id == holder, "a write to a key made a twin"
        else:  # a commit has one memory, even when that is superseded
            assert kind == "change" or id not in self.model.notes, "a write reworded history"
        note = self.model.notes.setdefault(id, Note(kind, set(), number, key=key or id))
        note.reword(number)
        note.live = not note.successor

    def edit(self):
        id, note = self.pick(lambda note: note.live)
        if not id:
            raise NothingToDo
        revision = self.cortex.memory(id).revision
        self.cortex.act("edit", id, revision=revision, title=title(self.now), body=body(self.now))
        note.reword(self.now)

    def supersede(self):
        id, old = self.pick(lambda note: not note.successor)
        by, new = self.pick(lambda note: note.live and note is not old)
        if not id or not by:
            raise NothingToDo
        heir = self.cortex.supersede(old=[id], by=by).by
        old.live, old.touched = False, self.now
        if heir.key != new.key:
            new.touched = self.now

    def write_successor(self):
        id, old = self.pick(lambda note: note.kind == "knowledge" and not note.successor)
        if not id:
            raise NothingToDo
        new = self.cortex.write(**fields("knowledge", None, self.now), supersedes=id)
        old.live, old.touched = False, self.now
        self.written(new.id, "knowledge", None, self.now)

    def forget(self):
        id, note = self.pick(lambda note: note.live)
        if not id:
            raise NothingToDo
        self.cortex.act("forget", id)
        note.live, note.touched = False, self.now

    def bring_back(self):
        id, note = self.pick(lambda note: not note.live)
        if not id:
            raise NothingToDo
        was = self.cortex.memory(id)
        try:
            self.cortex.act("restore", id)
        except Conflict:
            assert self.model.holder(note.kind, note.key), "refused, although its key is free"
            return
        # One that was both superseded and forgotten comes back a step at a time.
        note.live = not (was.retired == "forgotten" and was.superseded_by)
        note.touched = self.now

    def say(self):
        message = {"key": str(self.now), "role": "user", "text": f"{title(self.now)}\n{TRAILER}"}
        self.cortex.append(self.random.choice(["s1", "s2"]), [message])
        self.model.messages.add(self.now)

    def purge(self):
        id, note = self.pick()
        if not id:
            raise NothingToDo
        text = word(self.random.choice(sorted(note.wordings)))
        ask = self.random.choice([{"ids": [id]}, {"text": text}])
        assert operations.purge(self.cortex, **ask, dry_run=True).ids == [id]
        self.check([self.name])
        operations.purge(self.cortex, **ask)
        del self.model.notes[id]
        self.model.purged.add(id)
        if note.kind == "change":
            self.model.purged.add(note.key)
        for hit in self.cortex.search(text, history=True).hits:
            assert text not in hit.title + hit.snippet

    # The spool of another machine, which no call of ours delivers

    def _spool(self):
        return Spool(self.folder / "elsewhere", "http://127.0.0.1:1", self.name)

    def spool(self):
        kind, key = self.random.choice(KEYS)
        self._spool().put("/memories", fields(kind, key, self.now) | {"request_id": word(self.now)})
        self.spooled[self.name].append((kind, key, self.now))

    def deliver(self):
        if not self.spooled[self.name]:
            raise NothingToDo
        ids = []

        def post(route, draft):
            reply = self.cortex.post(route, draft, dict)
            if route == "/memories":
                assert self.cortex.post(route, draft, dict)["id"] == reply["id"], "a retry made a twin"
                ids.append(reply["id"])
            return reply

        self._spool().drain(post)
        waited = self.spooled.pop(self.name)
        accepted = [(kind, key, number) for kind, key, number in waited if key not in self.model.purged]
        for id, (kind, key, number) in zip(ids, accepted, strict=True):
            note = self.model.notes.get(id)
            if note and max(note.touched, note.standing) > number:
                note.wordings.add(number)
            else:
                self.written(id, kind, key, number)

    # Whole projects

    def export(self):
        self.exports.append((export(self.cortex), copy.deepcopy(self.model)))

    def import_(self):
        if not self.exports:
            raise NothingToDo
        file, incoming = self.random.choice(self.exports[-4:])
        refused = self.cortex.import_lines(file).refused
        found = self.stored(self.name)
        self.model.take_in(incoming, found)
        # Two parts of one conversation can be merged, but not imported.
        assert self.model.messages <= found.messages <= self.model.messages | incoming.messages
        if not any("other messages" in line.reason for line in refused):
            assert found.messages >= incoming.messages
        self.model.messages = found.messages

    def rename(self):
        free = [name for name in NAMES if name not in self.existing()]
        if not free or self.name in free:
            raise NothingToDo
        self.cortex.rename_project(free[0])
        self.projects[free[0]] = self.projects.pop(self.name)

    def merge(self):
        existing = self.existing()
        if len(existing) < 2:
            raise NothingToDo
        source, into = self.random.sample(existing, 2)
        self.turn_to(source)
        target = self.projects[into]
        purged = [id for id, note in self.model.notes.items() if target.has_purged(id, note)]
        try:
            self.cortex.merge_project(into, preview=False)
        except Conflict:
            assert purged, "refused, although nothing was purged"
            return
        assert all(id in target.notes for id in purged), "it dropped a memory"
        target.take_in(self.model, self.stored(into))
        target.messages |= self.model.messages
        for id, note in self.model.notes.items():  # the audit log moves too
            target.notes[id].touched = max(target.notes[id].touched, note.touched)
        del self.projects[self.name]

    # The whole store

    def on_store(self, work, file):
        async def run():
            async with connect(self.dsn) as db:
                await work(db, file)

        asyncio.run(run())

    def backup(self):
        file = self.folder / f"{self.now}.zip"
        self.on_store(archive.dump, file)
        self.backups.append((file, copy.deepcopy(self.projects)))

    def restore(self):
        if not self.backups:
            raise NothingToDo
        file, projects = self.random.choice(self.backups[-2:])
        self.close()  # as the command stops the daemon
        self.on_store(archive.load, file)
        self.start()
        self.projects = copy.deepcopy(projects)
