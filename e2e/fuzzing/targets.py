"""Each parser with good inputs. A `read` asserts what must hold of any result, and gives what it found."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from cortex_memory import integrations
from cortex_memory.client.git.patches import Patch
from cortex_memory.client.guard.edits import Edit
from cortex_memory.client.guard.fingerprints import Source
from cortex_memory.client.importers.documents.notes import parse
from cortex_memory.integrations.hook import shell
from cortex_memory.integrations.transcripts.checkpoint import checkpoint
from cortex_memory.integrations.transcripts.lines import patched
from cortex_memory.integrations.transcripts.log import Log
from cortex_memory.integrations.wiring import jsonc
from cortex_memory.protocol.conversations import MessagesIn
from cortex_memory.protocol.redaction import MASK, clean
from tests.transcripts import LOGS


@dataclass(frozen=True)
class Target:
    read: Callable
    examples: list[str]
    refusals: tuple[type[Exception], ...] = ()  # what its callers turn into a message
    flood: int = 100_000  # characters


def transcript(text, folder):
    path = folder / "log.jsonl"
    path.write_text(text, encoding="utf-8")
    batches = []
    for client in integrations.load_all():
        for header in client.headers(path):
            log = Log(client, path, header)
            batches += [MessagesIn(**batch) for batch in log.batches([folder])]
            checkpoint(log, [folder], only_work=False)
    return batches


def said(text, _):
    """What is looked for inside a message."""
    typed = [client.typed(text) for client in integrations.load_all()]
    return typed and patched(text) and clean(text)


def record(path):
    def read(text, _):
        notes = parse(path, text.replace("\r", "\n")).notes
        assert all(note.title for note in notes)
        return notes

    return read


def diff(text, _):
    patch = Patch("\n" + text)
    clean(text)
    patch.resembles(patch)
    return patch.id and patch.added


def code(text, _):
    """The guard's own diff, of two versions of a file."""
    blocks = []
    for path in ("pay.py", "pay.c", "pay.sql", "pay.html"):
        before, after = Source(path, CODE.encode()), Source(path, text.encode())
        assert len(after.numbers) == len(after.lines) and after.prose <= set(range(len(after.lines)))
        blocks += Edit(before, after).blocks + Edit(after, Source(path, b"x = 1\n" + after.text[1:])).blocks
    return blocks


def settings(text, _):
    old = jsonc.loads(text)
    if not isinstance(old, dict):
        return None
    new = old | {"mcpServers": {"cortex": {"command": "cortex"}}}
    # As JSON, since NaN equals nothing.
    assert json.dumps(jsonc.loads(jsonc.patch(text, new))) == json.dumps(new)
    return new


def command(text, folder):
    (folder / "pay.py").write_text("a = 1\n" * 30)
    shell.amends(text)
    where = shell.folder(text, str(folder))
    files, _ = shell.understand(text, folder.resolve(), where)
    assert set(files) <= {"pay.py"}
    return files or shell.commits(text)


MADR = """---
status: "superseded by ADR-0009"
date: 2026-03-02
deciders: [Ann, Bob]
---
# 3. Use a queue {#queue}

* Status: ~~proposed~~ **accepted** on March 2, 2026, supersedes [ADR-2](0002-poll.md)
* [x] Accepted [ ] Rejected

## Context and Problem Statement
Calls in `src/pay.py` drop. <!-- a hint -->

## Considered Options
1. Redis
- Postgres

## Decision Outcome
Chosen option: "Postgres", because it is there.

### Consequences
> One more table.
"""
TABLES = """Use a queue
===========

| Status | Date |
|---|---|
| Proposed | 1 Feb 2026 |
| Replaced by #12 | 02/03/2026 |

<table><tr><th>Status</th><td><del>Draft</del> Accepted</td></tr></table>

**Context**
Calls drop.

Decision:
Use Postgres.
"""
RST = """Use a queue
===========

:Status: Accepted
:Date: 2026-03-02

Context
-------
See :ref:`calls` and ``pay.py``.

.. seealso:: `Polling <0002.rst>`_

Decision
--------
* Use Postgres.
"""
RULES = "---\nglobs: **/*.{js,ts}, src/*.py\ndescription: Style\n---\n# Style\n## Tabs\nUse tabs.\n"
DIFF = """diff --git a/pay.py "b/p\\303\\244y.py"
--- a/pay.py
+++ "b/p\\303\\244y.py"
@@ -1 +1,2 @@ def charge():
-token = None
+API_KEY: str = "made-up"
+url = "https://ann:secret@example.org/?key=1"
diff --git a/.env b/.env
--- a/.env
+++ b/.env\t
@@ -0,0 +1 @@
+PASSWORD=made-up
"""
CODE = '''def charge(card):  # once
    """Take the money."""
    /* or */ total = add(card.price,
        [tax]) // rounded -- <!-- down -->
    return total
'''
SAID = (
    "<system-reminder>\nA hint</system-reminder> <environment_context a='b'>x</environment_context>\n"
    "*** Update File: pay.py\n<cortex-memory>Old</cortex-memory> My password is made-up, curl -u ann:x\n"
)
SETTINGS = """// mine
{
  "a": [1, 2.5, {"b": null},], /* why */
  "mcpServers": {"other": {"url": "http://h/*,]"}}, // last
}
"""
COMMANDS = [
    "cd . && cat -n 'pay.py' | sed -n \"3,+5p\" | tail -n +2 2>/dev/null; head -20 ./pay.py",
    "git -C . --no-pager commit --amend -m \"$(cat <<'EOF'\nRetry\nEOF\n)\" \\\n && tail ~/../pay.py",
]
SECRETS = [
    'assertEquals("maple4752", user.password);\ndef api_key():\n    return "x7KqPz0dWm3RtY8uLb2N"\n',
    "curl -u ann:maple4752 -p Wint3r_2008 db://ann:maple4752@db token=key=a1B2c3D4e5F6g7H8i9J0 密码\n",
    'login(\n  "ann",\n  "maple4752")\n- name: DB_PASSWORD\n  value: "maple4752"\n',
]


def _opening(name):
    """A recorded log's first lines, which hold its header and a turn."""
    return "".join((LOGS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)[:25])


TARGETS = {
    "transcripts": Target(
        transcript, [_opening(name) for name in ("claude-code", "codex-code-mode", "copilot", "gemini")]
    ),
    "messages": Target(said, [SAID]),
    "secrets": Target(lambda text, _: MASK in clean(text), SECRETS),
    "records": Target(record("docs/adr/0003-queue.md"), [MADR, TABLES], (ValueError,), flood=30_000),
    "rst": Target(record("docs/adr/0003-queue.rst"), [RST], (ValueError,), flood=9_000),
    "rules": Target(record(".cursor/rules/style.mdc"), [RULES], (ValueError,), flood=30_000),
    # Only git writes the diffs that `Patch` reads, and it gives no bad escape or line number.
    "diffs": Target(diff, [DIFF], (ValueError,)),
    "code": Target(code, [CODE]),
    "jsonc": Target(settings, [SETTINGS], (ValueError,), flood=3_000),
    "shell": Target(command, COMMANDS),
}
