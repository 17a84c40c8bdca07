"""What a running daemon holds. Nothing here is the only copy of anything."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field

import asyncpg
from redis.asyncio import Redis

from cortex_memory.daemon.models.encoder import Encoder
from cortex_memory.daemon.models.rerankers import Reranker
from cortex_memory.daemon.recall.indexes import Indexes
from cortex_memory.daemon.recall.traffic import Traffic
from cortex_memory.protocol.settings import Settings


@dataclass(frozen=True)
class Services:
    settings: Settings
    token: str
    pool: asyncpg.Pool
    redis: Redis | None
    encoder: Encoder | None
    reranker: Reranker | None
    indexes: Indexes = field(default_factory=Indexes)
    searches: Traffic = field(default_factory=Traffic)
    # By kind of job: set to spare its worker the wait for the next poll.
    wake: defaultdict[str, asyncio.Event] = field(default_factory=lambda: defaultdict(asyncio.Event))
