"""A seeded history of any size around a project's real commits, with varied text and clustered vectors.

Each generated commit belongs to one of 5,000 topics, and a topic is a mix of three real commits.

- Its words are its topic's (25%), any real commit's (60%) and made-up identifiers (15%). So a word of a real
  question is as common at any size, and the vocabulary keeps growing.
- Its files are its topic's, some of them moved to one of 300 made-up components.
- Its vectors are the topic's mean plus noise, and its date is that of any real commit.

Rows are loaded with COPY, in the shape that the write path gives them. The daemon's `index` job then builds
the search index, as it does for a store from an earlier release.
"""

import hashlib
import json
import random
from datetime import timedelta
from itertools import accumulate

import numpy as np
from pgvector import HalfVector
from pgvector.asyncpg import register_vector

from cortex_memory.daemon.postgres.pool import connect
from cortex_memory.daemon.text.splitting import split
from cortex_memory.daemon.text.words import shas, words

TOPICS, COMPONENTS, IDENTIFIERS = 5000, 300, 500_000
NOISE = 0.8  # against the topic's mean, whose length is 1
BATCH = 5000
SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvz" for vowel in "aeiou"]
REAL = """
SELECT title, body, paths, m.at, model, vector::real[] FROM memories m
JOIN passages p ON (p.project_id, p.memory_id, p.position) = (m.project_id, m.id, 0)
WHERE m.project_id = $1 AND m.seq <= $2 ORDER BY m.seq
"""
COLUMNS = {
    "memories": "project_id id kind key title body fields paths tags pinned origin revision "
    "at updated_at seq",
    "anchors": "project_id memory_id type value",
    "headings": "project_id memory_id title_terms anchor_terms cites",
    "passages": "project_id memory_id position at aside text terms model vector",
}


class History:
    def __init__(self, real, seed=0):
        self.real, self.random, self.noise = real, random.Random(seed), np.random.default_rng(seed)
        self.texts = [[word for word in f"{c['title']} {c['body']}".split() if not shas(word)] for c in real]
        self.words = [word for text in self.texts for word in text]
        self.topics = [self._topic() for _ in range(TOPICS)]
        self.identifiers = [self._made_up() for _ in range(IDENTIFIERS)]
        self.zipf = list(accumulate(1 / rank for rank in range(100, IDENTIFIERS + 100)))

    def _topic(self):
        mixed = self.random.sample(range(len(self.real)), 3)
        mean = np.sum([self.real[n]["vector"] for n in mixed], axis=0)
        paths = [path for n in mixed for path in self.real[n]["paths"][:5]] or ["README"]
        return [word for n in mixed for word in self.texts[n]], paths, mean / np.linalg.norm(mean)

    def _made_up(self):
        return "".join(self.random.choices(SYLLABLES, k=self.random.randint(2, 5)))

    def commit(self):
        """Its title, body, paths and date, and the mean of its vectors. It is as long as some real one."""
        choose, like = self.random.choices, self.random.randrange(len(self.real))
        own_words, own_paths, mean = self.random.choice(self.topics)
        length = max(len(self.texts[like]), 4)
        text = choose(own_words, k=round(0.25 * length)) + choose(self.words, k=round(0.6 * length))
        text += choose(self.identifiers, cum_weights=self.zipf, k=round(0.15 * length))
        self.random.shuffle(text)
        component = self.random.choice(["", f"{self.identifiers[self.random.randrange(COMPONENTS)]}/"])
        paths = {component + path for path in choose(own_paths, k=len(self.real[like]["paths"]))}
        at = self.random.choice(self.real)["at"] - timedelta(seconds=self.random.randrange(86_400))
        return " ".join(text[:8]), " ".join(text[8:]), sorted(paths), at, mean

    def vector(self, mean):
        vector = mean + NOISE * self.noise.standard_normal(len(mean)) / np.sqrt(len(mean))
        return HalfVector(vector / np.linalg.norm(vector))


class Stems(dict):
    """Postgres's stem of each word, asked for once."""

    async def learn(self, db, texts):
        new = list({word for text in texts for word in text} - self.keys())
        self.update(
            zip(new, await db.fetchval("SELECT ARRAY(SELECT stems(unnest($1::text[])))", new), strict=True)
        )

    def of(self, text):
        return " ".join(filter(None, map(self.get, text)))


async def grow(dsn, name, real, size):
    """Adds to a project whose first `real` memories are embedded commits, until it has had `size` writes."""
    async with connect(dsn) as db:
        await register_vector(db)
        project, seq = await db.fetchrow("SELECT project_id, seq FROM projects WHERE name = $1", name)
        if seq >= size:
            return
        history, stems = History(await db.fetch(REAL, project, real), seed=seq), Stems()
        for start in range(seq, size, BATCH):
            end = min(start + BATCH, size)
            async with db.transaction():
                for table, rows in (
                    await _rows(db, history, stems, project, range(start + 1, end + 1))
                ).items():
                    await db.copy_records_to_table(table, records=rows, columns=COLUMNS[table].split())
                await db.execute("UPDATE projects SET seq = $2 WHERE project_id = $1", project, end)
        await db.execute("UPDATE recall_state SET unfilled = $2 WHERE project_id = $1", project, size)
        await db.execute("INSERT INTO jobs (project_id, kind) VALUES ($1, 'index')", project)


async def _rows(db, history, stems, project, seqs):
    commits = [history.commit() for _ in seqs]
    await stems.learn(db, [words(" ".join([title, body, *paths])) for title, body, paths, *_ in commits])
    rows, model = {table: [] for table in COLUMNS}, history.real[0]["model"]
    for seq, (title, body, paths, at, mean) in zip(seqs, commits, strict=True):
        sha = hashlib.sha1(f"{project} {seq}".encode()).hexdigest()
        key, fields = (project, f"m_{sha[:12]}"), json.dumps({"repository": "generated", "sha": sha})
        rows["memories"].append(
            (*key, "change", sha, title, body, fields, paths, [], False, "import", 1, at, at, seq)
        )
        rows["anchors"] += [(*key, "commit", sha), *((*key, "path", path) for path in paths)]
        rows["headings"].append(
            (*key, stems.of(words(title)), stems.of(dict.fromkeys(words(" ".join(paths)))), [])
        )
        for position, passage in enumerate(split(title, body)):
            terms = stems.of(words(passage.text))
            rows["passages"].append(
                (*key, position, at, False, passage.text, terms, model, history.vector(mean))
            )
    return rows
