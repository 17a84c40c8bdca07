"""What a client makes from git and the daemon's replies: `why`, `review`, and the outcome of a write."""

from datetime import datetime

from cortex_memory.protocol.guard import Finding
from cortex_memory.protocol.items import Item
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.trails import Cautions
from cortex_memory.protocol.wire import Reply


class Blamed(Reply):
    """A commit that wrote some of the lines."""

    sha: str
    lines: int
    author: str
    at: datetime
    subject: str
    body: str
    memories: list[Item]


class Why(Cautions):
    path: str
    start: int | None = None
    end: int | None = None
    commits: list[Blamed]
    more_commits: int
    uncommitted_lines: int
    notices: list[str] = []


class Reviewed(Reply):
    sha: str
    subject: str
    memories: list[Item]  # those that give a reason


class Review(Cautions):
    commits: list[Reviewed]
    unexplained: list[str]
    findings: list[Finding] = []
    notices: list[str] = []  # what the guard skipped or lacked


class Written(Reply):
    project: str
    memory: Memory | None  # None while the write waits in the spool
    notices: list[str] = []


class Registered(Written):
    sha: str | None
    branch: str | None
