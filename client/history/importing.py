"""Importing commits. The daemon says which ones it lacks, so an interrupted import simply resumes."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from cortex_memory.client.api import Api
from cortex_memory.client.git.checkout import find_commit, repository_label, require_commit
from cortex_memory.client.git.commits import Commit, find_reverts, list_commits, read_commits
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol import limits
from cortex_memory.protocol.redaction import clean

Progress = Callable[[int, int], object]  # commits done, and commits to do

_BATCH_COMMITS = 500
_BATCH_BYTES = 4 << 20
_IN_FLIGHT = 2  # the daemon parses one batch while Postgres stores the other


@dataclass
class ImportReport:
    imported: int = 0
    known: int = 0
    masked: int = 0
    refused: list[str] = field(default_factory=list)


def import_git(
    workspace: Workspace,
    progress: Progress | None = None,
    *,
    revision: str | None = None,
    limit: int | None = None,
) -> ImportReport:
    """Import the commits behind `revision`, or HEAD, that the project lacks, newest first."""
    root = workspace.require_root()
    tip = require_commit(root, revision) if revision else find_commit(root)
    if not tip:
        return ImportReport()
    shas = list_commits(root, tip, limit=limit)
    missing = workspace.client.unknown_commits(shas)
    report = import_commits(workspace, missing, progress)
    report.known = len(shas) - len(missing)
    workspace.client.follow(reverts=find_reverts(root, shas))
    return report


def import_commits(
    workspace: Workspace, shas: Sequence[str], progress: Progress | None = None
) -> ImportReport:
    """Upload commits while git is still reading the next ones."""
    root, report = workspace.require_root(), ImportReport()
    uploads: deque[Future[ImportReport]] = deque()

    def collect(leaving: int) -> None:
        while len(uploads) > leaving:
            done = uploads.popleft().result()
            report.imported += done.imported
            report.masked += done.masked
            report.refused += done.refused
        if progress:
            progress(report.imported + len(report.refused), len(shas))

    with ThreadPoolExecutor(_IN_FLIGHT) as pool, closing(read_commits(root, shas)) as commits:
        for batch in _batches(commits, repository_label(root)):
            collect(leaving=_IN_FLIGHT - 1)
            uploads.append(pool.submit(_upload, workspace.client, batch))
        collect(leaving=0)
    return report


def commit_fields(commit: Commit) -> dict[str, Any]:
    """What a commit says for itself, as fields of `POST /changes`."""
    fields: dict[str, Any] = {
        "sha": commit.sha,
        "what": limits.clip(clean(commit.subject), 4 * limits.KB).strip() or "(no message)",
        "why": limits.clip(clean(commit.body), limits.MEMORY_BYTES // 2),
        "files": [path for path in commit.files if limits.size(path) <= limits.NAME_BYTES],
        "at": commit.when.isoformat(),
        "author": limits.clip(commit.author, 200),
        "origin": "import",
    }
    if commit.shallow:
        fields["git_note"] = "The clone is shallow, so the files of this commit are unknown."
    elif unlisted := commit.file_count - len(fields["files"]):
        fields["git_note"] = f"Of its {commit.file_count:,} files, {unlisted:,} are not listed."
    return fields


def _batches(commits: Iterable[Commit], repository: str) -> Iterator[list[tuple[Commit, bytes]]]:
    batch, size = [], 0
    for commit in commits:
        line = json.dumps({"kind": "change", "repository": repository} | commit_fields(commit)).encode()
        batch.append((commit, line))
        size += len(line)
        if len(batch) == _BATCH_COMMITS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _upload(client: Api, batch: list[tuple[Commit, bytes]]) -> ImportReport:
    # Of commits from one second, the store takes the later arrival as the newer. Git lists that one first.
    batch = batch[::-1]
    batch.sort(key=lambda pair: pair[0].when, reverse=True)
    # Renames go first: once a commit is stored, no later run reads it again.
    client.follow(renames=[pair for commit, _ in batch for pair in commit.renames.items()])
    reply = client.import_lines(b"\n".join(line for _, line in batch))
    refused = [f"{batch[refusal.line - 1][0].sha[:10]}: {refusal.reason}" for refusal in reply.refused]
    return ImportReport(reply.stored, masked=reply.masked, refused=refused)
