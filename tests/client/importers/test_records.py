import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex_memory.client.importers.documents.anchors import Tree
from cortex_memory.client.importers.documents.choosing import Pattern, why_left_out
from cortex_memory.client.importers.documents.notes import parse
from cortex_memory.client.importers.documents.successors import Shelf

REST = "\n\n## Context\n\nLoss.\n\n## Decision\n\nPostgres.\n\n## Consequences\n\nLoad.\n"


def note(opening, path="docs/adr/0003-jobs.md"):
    [found] = parse(path, opening + REST).notes
    assert found.kind == "decision"
    return found


WORDINGS = {
    "accepted": [
        "✅ **Approved** (lazy consensus) & implemented",
        "Accepted. The part on retries is\nsuperseded by ADR-9; the rest stands.",
        "Accepted. The part on retries is\nSuperseded by ADR-9.",
        "Accepted in March. The script that this record\nreplaced is gone.",
        "Accepted\n\nSupersedes [2. Deprecated cron](0002-cron.md)",
        "Accepted\n\nAmended by [9. Rejected jobs](0009-jobs.md)",
        "Accepted\n\nDeprecated flags are removed next year.\n\nRejected alternatives are listed below.",
        "Accepted\n\nSuperseded by: n/a",
        "Accepted <!-- or: rejected | superseded -->",
        "Accepted, not superseded",
        "Accepted; to be superseded by ADR-9",
        "Partly superseded by ADR-9",
        "Superseded in part by ADR-9",
        "- [ ] Proposed\n- [X] Accepted\n- [ ] Superseded by ADR-9",
        "☐ Proposed\n☑ Accepted\n☐ Deprecated",
        "[ ] Proposed [x] Accepted [ ] Superseded",
        "Accepted (ADR-2 is now superseded)",
        "Accepted\n\n[Cron](0002-cron.md) is superseded by this record.",
        "~~Proposed~~ Accepted",
        "Proposed -> Accepted",
        "- 2024-01-02: Proposed\n- 2024-02-03: Accepted",
        "- Accepted, 3 Feb 2024\n- Proposed, 2 Jan 2024",
        "- 2023-01-02 Accepted\n- 2023-06-01 Deprecated\n- 2024-01-01 Reinstated",
    ],
    "proposed": [
        "Draft :construction:",
        "PROPOSED, not implemented yet",
        "Under review",
        "on hold",
        "RFC",
        "Pending approval",
    ],
    "rejected": [
        "❌ Rejected (see [9](0009-jobs.md))",
        "Declined",
        "Rejected for now",
        "Not accepted",
        "- [x] Rejected\n- [ ] Accepted",
        "Proposed 2024-01-02\nRejected 2024-02-03",
    ],
    "ended": [
        "Deprecated",
        "_Superceded_",
        "Withdrawn by its author",
        "No longer valid",
        "<del>Accepted</del> Obsolete",
        "Accepted, now deprecated",
        "~Accepted~ Deprecated",
        "☐ Accepted ☑ Deprecated",
        "| Date | Status |\n|---|---|\n| 2024-01-02 | Accepted |\n| 2025-01-02 | Deprecated |",
    ],
    "unclear": [
        "",
        "TBD",
        "Ask Ann",
        "Proposed | Accepted | Deprecated",
        "Accepted/Rejected",
        "- [ ] Proposed\n- [ ] Accepted",
        "- [x] Accepted\n- [x] Rejected",
        "~~Accepted~~",
        "Accepted?",
        "Accepted\n\nReplaced: ADR-2",
        "Accepted | Pending | Superseded by [ADR000](000-template.md)",
    ],
}


@pytest.mark.parametrize(("state", "words"), [(state, w) for state, all in WORDINGS.items() for w in all])
def test_the_words_of_a_status(state, words):
    assert note(f"# Jobs\n\n## Status\n\n{words}").state == state


@pytest.mark.parametrize(
    "opening",
    [
        "# Jobs\n\n## Status\n\nAccepted\n\nSuperseded by [9. Outbox](0009-outbox.md)",
        "# Jobs\n\n## Status\n\nAccepted\nSuperseded by\nADR 9",
        "# Jobs\n\n## Status\n\nSuperseded on 2025-01-02 by ADR-0009. Previously accepted.",
        "# Jobs\n\n## Status\n\n[Superseded](0009-outbox.md)",
        "# Jobs\n\n## Status\n\nThis decision has been replaced by 0009-outbox.md.",
        "# Jobs\n\n## Status\n\nSuperseded by [ADR-9][next]\n\n[next]: 0009-outbox.md",
        "# Jobs\n\n##\u00a0Status\n\n~~Accepted~~ Superseded\u00a0by ADR-9",
        "# Jobs\n\n##Status\nSuperseded by #9",
        "# Jobs {#jobs}\n\n## Sta\u00adtus {#status}\n\nADR-3 is superseded by ADR-9",
        "# Jobs\n\n## Status (Superseded by ADR-9)",
        "# Jobs\n\n## Status Superseded by ADR-9",
        "# Jobs\n\n## Status of this record\n\nSuperseded by ADR-9",
        "# Jobs\n\n## Superseded by ADR-9",
        "# Jobs\n\n## Decision\n\n### Status\n\nSuperseded by ADR-9",
        "# Jobs\n\nStatus: accepted\n\n## Log\n\n- 2025-01-02: Superseded by ADR-9",
        "# Jobs\n\n## History\n\n- 2024-01-02: Accepted\n- 2025-01-02: Replaced by ADR-9",
        "# Jobs\n\n<dl><dt>Status</dt><dd>Superseded by ADR-9</dd></dl>",
        "# Jobs\n\n<table>\n<tr><th>Status<th>Date\n<tr><td>Superseded by ADR-9<td>2024-01-02\n</table>",
        "---\ntitle: Jobs\nadr:\n  status: superseded by ADR-9\n---",
        "# Jobs\n\n**Status**\n\nSuperseded by ADR-9",
        "# Jobs\n\n### 1. STATUS: Superseded by ADR-9",
        "Jobs\n====\n\nStatus\n------\nSuperseded by ADR-9",
        "# Jobs\n\n* **Status:** superseded by [20250102-outbox](0009-outbox.md) <!-- optional -->",
        "# Jobs\n\n> **Status**: Superseded by ADR-9",
        "# Jobs\n\nDate: 2024-01-02 | Status: Superseded by ADR-9",
        "# Jobs\n\n- Status:\n  - 2024-01-02 accepted\n  - 2025-01-02 superseded by ADR-9",
        "# Jobs\n\n- Status: accepted\n- Superseded by: ADR-9",
        "# Jobs\n\n> [!WARNING]\n> This ADR is superseded by ADR-9.\n\n## Status\n\nAccepted",
        "# Jobs\n\n| Status | Superseded by ADR-9 |\n|---|---|\n| Date | 2024-01-02 |",
        "# Jobs\n\n| | |\n|---|---|\n| **Status** | Superseded by ADR-9 |",
        "# Jobs\n\n| Date | Status |\n|---|---|\n| 2024-01-02 | Superseded by ADR-9 |",
        "# Jobs\n\n<table><tr><th>Status</th><td>Superseded by ADR-9</td></tr></table>",
        "# Jobs\n\n## Links\n\n* Superseded by [ADR-9](./0009-outbox.md)",
        "---\ntitle: Jobs\nStatus: superseded by [0009](0009-outbox.md)\n---",
        "---\ntitle: Jobs\nstatus: [superseded]\nsuperseded_by: 0009\nnote: not: yaml\n---",
        '+++\ntitle = "Jobs"\n[extra]\nstatus = "superseded"\nsuperseded-by = 9\n+++',
    ],
)
def test_a_status_and_its_successor_are_found_wherever_they_are_kept(opening):
    found = note(opening)
    assert (found.title, found.state) == ("Jobs", "ended")
    shelf = Shelf(["docs/adr/0009-outbox.md", "web/adr/0009-fonts.md"])
    assert shelf.find(found.successor, "docs/adr/0003-jobs.md") == "docs/adr/0009-outbox.md"


@pytest.mark.parametrize(
    "opening",
    [
        "# Jobs",
        "# Deprecated flags",
        "# Jobs (deprecated API)",
        "# Jobs\n\n## Status codes\n\nRejected: 403",
        "# Jobs\n\n## Example\n\n```\nStatus: rejected\n```",
        "# Jobs\n\n| Status | Superseded by |\n|---|---|\n| Accepted | |",
        "# Jobs\n\n## Links\n\nADR-2 was superseded by ADR-9.",
        "# Jobs\n\n## History\n\n- Draft\n- Mention the worker",
        "---\nstatus: {accepted}\nsuperseded_by: null\n---\n# Jobs",
        "# Jobs\n\nStatus: accepted\n\n## Options\n### Redis\nStatus: rejected\n#### Status\nRejected",
    ],
)
def test_what_only_looks_like_a_status_ends_nothing(opening):
    assert note(opening).state == "accepted"


@pytest.mark.parametrize(
    "opening",
    ["# [Draft] Jobs", "# WIP: Jobs", "# Jobs\n\n> This is a draft.", "---\ndraft: true\n---\n# Jobs"],
)
def test_a_draft_that_states_no_status_is_proposed(opening):
    assert note(opening).state == "proposed"


@pytest.mark.parametrize(
    ("opening", "quoted"),
    [
        ("# Jobs\n\n![](badges/status-superseded-red.svg)", "status-superseded"),
        ("# Jobs\n\n```yaml\nstatus: rejected\n```", "status: rejected"),
        ("# Jobs\n\n## Background\n\nStatus: deprecated", "Status: deprecated"),
        ("# Soft deletes (archived)\n\nStatus: accepted", "accepted / archived"),
    ],
)
def test_what_may_be_a_status_is_quoted_and_not_guessed(opening, quoted):
    document = parse("adr/3.md", opening + REST)
    assert document.notes[0].state == "unclear" and f'"{quoted}"' in document.doubts[0]


def test_agents_are_not_shown_the_unticked_statuses():
    found = note("# Jobs\n\n## Status\n\n- [ ] Proposed\n- [x] Accepted\n- [ ] Superseded")
    assert found.body == "Status: - [x] Accepted"


def test_statuses_that_disagree_are_reported():
    document = parse("adr/3.md", "---\nstatus: accepted\n---\n# Jobs\n\n## Status\n\nRejected" + REST)
    assert document.notes[0].state == "unclear" and "accepted / Rejected" in document.doubts[0]


@pytest.mark.parametrize(
    "date", ["2024/1/31", "31 Jan 2024", "January 31st, 2024", "2024-01-31T09:00", "31.01.2024", "1/31/24"]
)
def test_dates_as_they_are_spelled(date):
    assert f"{note(f'# Jobs{chr(10)}Date: {date}').fields['at']:%F}" == "2024-01-31"


def test_a_date_that_could_be_two_days_is_not_guessed():
    document = parse("adr/3.md", "# Jobs\n\nDate: 06/04/2018" + REST)
    assert "at" not in document.notes[0].fields and "06/04/2018" in document.doubts[0]


def test_the_parts_of_a_madr_record():
    source = "## Context and Problem Statement\nLoss.\n## Considered Options\n* Redis\n* SQS\n"
    [found] = parse(
        "adr/0003-keep-jobs.md", source + "## Decision Outcome\nPostgres.\n### Consequences\nLoad."
    ).notes
    assert found.title == "Keep jobs"
    assert found.fields == {
        "context": "Loss.",
        "choice": "Postgres.",
        "alternatives": ["Redis", "SQS"],
        "consequences": "Load.",
    }


@pytest.mark.parametrize(
    "opening",
    [
        "Jobs\n====\n\nStatus\n------\n\nSuperseded by :doc:`0009-outbox`",
        "Jobs\n====\n\n:Status: Superseded by `ADR 9 <0009-outbox.rst>`_",
        "Jobs\n====\n\n.. list-table::\n\n   * - Status\n     - Replaced by ADR-9",
        "PEP: 3\nTitle: Jobs\nStatus: Final\nSuperseded-By: 9",
    ],
)
def test_restructured_text_is_read_and_pulls_nothing_in(opening, tmp_path):
    (tmp_path / "private").write_text("Hidden words")
    pulls = f".. include:: {tmp_path}/private\n\n.. raw:: html\n   :file: {tmp_path}/private\n"
    [found] = parse("adr/0003.rst", f"{opening}\n\nDecision\n--------\n\nUse ``jobs.py``.\n\n{pulls}").notes
    assert (found.title, found.state, found.fields["choice"]) == ("Jobs", "ended", "Use `jobs.py`.")
    assert Shelf(["adr/0009-outbox.rst"]).find(found.successor, "adr/0003.rst")


def test_templates_indexes_and_posts_are_no_records():
    accepted = "# Jobs\n\nStatus: accepted" + REST
    assert parse("adr/0000-template.md", accepted).skipped == "a template"
    for name in ("0004-use-jinja-templates.md", "mail-template.md", "0005-jobs/README.md"):
        assert parse(f"adr/{name}", accepted).is_record
    assert parse("adr/0006-empty.md", "").skipped == "no text"
    assert not parse("adr/README.md", accepted).is_record
    assert not parse("blog/2024-01-02-jobs.md", "---\nstatus: draft\n---\n# Jobs\n\nText").is_record


def test_samples_anchor_nothing_and_rules_anchor_what_they_rule():
    tree = Tree(["src/shop/pay.py", "src/shop/cart.py", "web/app.ts", "schema.sql"])
    text = "Put it in `src/`, like pay.py.\n\n```\nweb/\n  app.ts\n```\n\n├── cart.py\n"
    assert tree.anchors("a.md", parse("a.md", text).notes[0], []) == ["src/shop/pay.py", "a.md"]
    rule = parse("a.mdc", "---\ndescription: Types\nglobs: **/*.{sql,psql}, web/**/*.ts\n---\nName them.")
    assert rule.notes[0].title == "Types"
    assert tree.anchors("a.mdc", rule.notes[0], rule.globs) == ["schema.sql", "web", "a.mdc"]


@pytest.mark.parametrize(
    "typed", ["docs/adr", "./docs/adr/", "/docs/adr", "docs\\adr", "docs/*.md", "**/adr", "docs/**/1.md", "."]
)
def test_patterns_as_they_are_typed(typed):
    assert why_left_out("docs/adr/1.md", [Pattern(typed)]) is None
    assert why_left_out("docs/adr/1.md", [Pattern(typed), Pattern("!**/1.md")])


def test_records_among_test_data_are_left_out():
    assert why_left_out("core/integration-tests/shop/docs/adr/1.md", [])
    assert why_left_out("docs/latest/adr/1.md", []) is None


PIECES = [
    "\n",
    "\n\n",
    "## Status",
    "Status: ",
    "Superseded by ",
    "[9](9.md)",
    "|",
    "---",
    "+++",
    "~~",
    "- [x] ",
]
PIECES += [
    "accepted",
    " 2024-13-45 ",
    "> ",
    "=====",
    ".. note::",
    ":a: ",
    "   ",
    "<del>",
    "`",
    "title = 1",
    "İ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["adr/1.md", "adr/1.rst", "a.mdc"]))
def test_any_text_gives_titled_notes_or_a_reason(pieces, path):
    document = parse(path, "".join(pieces))
    assert document.skipped or all(found.title.strip() for found in document.notes)
