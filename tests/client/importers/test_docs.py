import json

import pytest

from cortex_memory.client import operations
from cortex_memory.client.history.sync import catch_up
from cortex_memory.client.importers.docs import import_docs
from cortex_memory.client.workspace import Workspace
from tests.repos import Repo

JOBS, OUTBOX = "docs/adr/0003-jobs.md", "docs/adr/0009-outbox.md"
AGENTS = (
    "# Rules\n\n## Tests\n\nRun store.py first.\n\n```sh\n# not a heading\n```\n\n## Style\n\nShort lines.\n"
)
GUIDE = "# Guide\n\nInstall it."


def record(status="Accepted", title="Jobs"):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nKeep {title.lower()} in Postgres.\n"


def stored(cortex):
    found = cortex.memories(kind=["knowledge", "decision"], history=True).memories
    return {memory.title: memory for memory in found}


def statuses(cortex):
    return {title: memory.status for title, memory in stored(cortex).items()}


def at(repo, cortex):
    return Workspace(repo.path, repo.path, cortex)


def label(repo, cortex, title="Jobs"):
    [hit] = [hit for hit in operations.search(at(repo, cortex), title).hits if hit.title == title]
    return f"{hit.checkout} {hit.checkout_detail or ''}".strip()


@pytest.fixture
def worktree(repo, tmp_path):
    def add(start="HEAD"):
        repo.git("worktree", "add", "-b", "side", tmp_path / "side", start)
        return Repo(tmp_path / "side")

    return add


@pytest.fixture
def clone(repo, tmp_path):
    def add(name="clone", *options):
        repo.git("clone", *options, f"file://{repo.path}", tmp_path / name)
        return Repo(tmp_path / name)

    return add


def test_documents_are_anchored_and_their_edits_are_followed(workspace, repo, cortex, cli):
    saved = b"\xef\xbb\xbf" + (record() + "See `src/report.py`.").replace("\n", "\r\n").encode()
    files = {"src/report.py": "", "src/store.py": "", "CHANGELOG.md": "# Log\n\nText"}
    repo.env["GIT_AUTHOR_DATE"] = "2021-06-01T12:00:00Z"
    repo.commit("Docs", files | {JOBS: saved, "src/AGENTS.md": AGENTS})
    assert "1 decision and 2 notes" in cli("import", "docs").stdout
    before = stored(cortex)
    assert before["Jobs"].paths == ["src/report.py", JOBS] and before["Jobs"].at.year == 2021
    assert before["Rules: Tests"].paths == ["src/store.py", "src", "src/AGENTS.md"]

    cortex.act("pin", before["Jobs"].id)
    edits = {"src/AGENTS.md": AGENTS.replace("first", "last").partition("## Style")[0]}
    repo.commit("Edit", edits | {JOBS: record("Superseded by ADR-9")})
    catch_up(workspace)
    repo.commit("Write the successor", {OUTBOX: record(title="Outbox")})
    catch_up(workspace)
    after = stored(cortex)
    assert after["Jobs"].superseded_by == after["Outbox"].id and after["Outbox"].pinned
    assert "last" in after["Rules: Tests"].body and after["Rules: Style"].retired

    repo.git("revert", "--no-edit", "HEAD", "HEAD~")
    catch_up(workspace)
    assert {m.id for m in stored(cortex).values() if not m.retired} == {m.id for m in before.values()}


def test_a_dry_run_names_every_file_and_stores_nothing(repo, cortex, cli):
    files = {JOBS: record("Maybe"), "docs/adr/template.md": record(), "docs/adr/0004.adoc": "= Text"}
    repo.commit("Docs", files | {"README.md": GUIDE, ".cortex.yml": "docs: [./docs/adr, handbook]"})
    done = cli("import", "docs", "--dry-run")
    assert all(path in done.stdout for path in [*files, "README.md"])
    assert '"handbook"' in done.stderr and 'unclear: "Maybe"' in done.stderr
    assert cortex.status().memories == 0


def test_init_takes_in_rules_and_no_manual_then_or_later(workspace, repo, cortex, cli):
    repo.commit(
        "Docs", {JOBS: record("Rejected"), ".cursor/rules/a.mdc": "# Types\n\nName them.", "a.md": GUIDE}
    )
    assert "Left out 1 other document" in cli("init", "--client", "claude").stdout
    repo.git("config", "core.hooksPath", "none")
    repo.commit("More", {OUTBOX: record("Proposed", "Outbox"), "b.md": GUIDE})
    operations.sync(workspace)
    assert statuses(cortex) == {"Jobs": "rejected", "Types": "active", "Outbox": "proposed"}


def test_an_unreadable_document_is_named_and_keeps_its_memories(workspace, repo, cortex, tmp_path):
    repo.commit("Docs", {"README.md": "# Café\n\nText"})
    import_docs(workspace)
    repo.write("README.md", b"# Caf\xe9\n\nText")
    (tmp_path / "private.md").write_text("# Private\n\nText")
    (repo.path / "link.md").symlink_to(tmp_path / "private.md")
    report = import_docs(workspace)
    assert report.refused == ["README.md: it is not UTF-8. Save it as UTF-8."]
    assert "  link.md" in report.changes() and statuses(cortex) == {"Café": "active"}


@pytest.mark.parametrize("trunk", ["main", "production"])
@pytest.mark.parametrize(
    ("edit", "seen", "merged"),
    [
        (None, "other-branch ({})", "superseded"),
        (record("Rejected"), "changed (rejected in this checkout)", "rejected"),
        (record("Deprecated"), "changed (superseded or deprecated in this checkout)", "superseded"),
    ],
    ids=["deleted", "rejected", "deprecated"],
)
def test_a_branch_changes_a_record_only_once_merged(
    workspace, repo, cortex, worktree, trunk, edit, seen, merged
):
    repo.commit("Decide", {JOBS: record()})
    repo.git("branch", "-M", trunk)
    import_docs(workspace)
    side = worktree()
    side.commit("Think again", {JOBS: edit})
    import_docs(at(side, cortex))
    assert (label(side, cortex), label(repo, cortex)) == (seen.format(trunk), "current")
    assert statuses(cortex) == {"Jobs": "active"}
    repo.git("merge", "side")
    catch_up(workspace)
    assert statuses(cortex) == {"Jobs": merged}


def test_older_branches_and_clones_neither_retire_nor_bring_back(workspace, repo, cortex, worktree, clone):
    repo.commit("Decide", {JOBS: record()})
    older = [worktree(), clone(), clone("shallow", "--depth=1")]
    import_docs(workspace)
    repo.commit("Replace", {JOBS: None, OUTBOX: record(title="Outbox")})
    import_docs(workspace)
    for other in older:
        import_docs(at(other, cortex))
        assert statuses(cortex) == {"Jobs": "superseded", "Outbox": "active"}
        assert label(other, cortex, "Outbox").startswith("other-branch")


def test_a_record_on_a_branch_is_labelled_until_merged(workspace, repo, cortex, worktree, api):
    repo.commit("Start")
    side = worktree()
    side.commit("Decide", {JOBS: record()})
    import_docs(at(side, cortex))
    import_docs(workspace)
    assert (label(repo, cortex), label(side, cortex)) == ("other-branch (side)", "current")
    opening = api("POST", "/hooks", json={"event": "start", "session": "s", "branch": "main"}).json()
    assert "other-branch" in opening["text"]
    repo.git("merge", "--squash", "side")
    repo.commit("Squash")
    assert label(repo, cortex) == "current" and stored(cortex)["Jobs"].branch is None


def test_with_a_remote_a_record_ends_when_that_is_pushed(repo, cortex, clone):
    repo.commit("Decide", {JOBS: record()})
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    ours = clone()
    import_docs(at(ours, cortex))
    ours.commit("Drop", {JOBS: record("Deprecated")})
    assert JOBS in "\n".join(import_docs(at(ours, cortex)).changes())
    assert statuses(cortex) == {"Jobs": "active"}
    ours.git("push")
    catch_up(at(ours, cortex))
    assert statuses(cortex) == {"Jobs": "superseded"}


def test_an_unpushed_record_belongs_to_its_clone_s_main_branch(repo, cortex, clone, tmp_path):
    repo.commit("Start")
    ours, theirs = clone(), clone("theirs")
    ours.commit("Decide", {JOBS: record()})
    ours.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Repo(tmp_path / "side")
    import_docs(at(side, cortex))
    side.commit("Drop", {JOBS: None})
    for other in (side, theirs):
        import_docs(at(other, cortex))
    assert statuses(cortex) == {"Jobs": "active"}
    ours.commit("Drop", {JOBS: None})
    import_docs(at(ours, cortex))
    assert statuses(cortex) == {"Jobs": "superseded"}


def test_uncommitted_words_on_the_main_branch_are_taken_and_kept(workspace, repo, cortex, worktree):
    repo.commit("Rules", {"AGENTS.md": AGENTS})
    repo.write("AGENTS.md", AGENTS + "\n## Names\n\nPlain ones.")
    import_docs(workspace)
    import_docs(at(worktree(), cortex))
    assert statuses(cortex)["Rules: Names"] == "active"
    repo.write("AGENTS.md", "# Rules\n\nNone.")
    import_docs(workspace)
    assert statuses(cortex)["Rules: Style"] == "active"


def test_another_repository_of_the_project_retires_nothing(workspace, repo, cortex, tmp_path):
    repo.commit("Decide", {JOBS: record()})
    import_docs(workspace)
    other = Repo(tmp_path / "other")
    other.env["GIT_COMMITTER_DATE"] = "2090-01-01T00:00:00Z"
    other.commit("Start")
    import_docs(at(other, cortex))
    assert statuses(cortex) == {"Jobs": "active"}


def test_narrower_patterns_retire_only_aloud_and_from_the_main_line(workspace, repo, cortex):
    repo.commit("Docs", {JOBS: record(), "guide.md": GUIDE})
    import_docs(workspace)
    repo.write(".cortex.yml", "docs: docs/adr")
    assert "  guide.md" in import_docs(workspace).changes()
    repo.commit("Mistype", {".cortex.yml": "docs: [docs/adr, giude.md]"})
    import_docs(workspace)
    repo.commit("Narrow", {".cortex.yml": "docs: docs/adr"})
    operations.sync(workspace)
    assert statuses(cortex)["Guide"] == "active"
    assert import_docs(workspace).retired[0].startswith("guide.md")
    assert statuses(cortex)["Guide"] == "superseded"
    repo.commit("Widen", {".cortex.yml": "docs: [docs/adr, ./guide.md]"})
    catch_up(workspace)
    assert statuses(cortex)["Guide"] == "active"


def test_what_the_first_release_misread_comes_right(workspace, repo, cortex, api):
    files = {JOBS: record(), OUTBOX: record("~~Accepted~~ Deprecated", "Outbox"), "guide.md": GUIDE}
    repo.commit("Docs", files | {"adr/1.md": record("Rejected", "Rich")})
    old = [
        ("decision", JOBS, "Jobs"),
        ("knowledge", f"{OUTBOX}#", "As a note"),
        ("decision", "adr/1.md", "Rich"),
    ]
    old += [("knowledge", "guide.md#", "Guide"), ("decision", "adr/unmerged.md", "Unmerged")]
    drafts = [
        {"kind": k, "key": f"doc:{p}", "title": t, "origin": "import", "agent": "docs"} for k, p, t in old
    ]
    cortex.import_lines("\n".join(map(json.dumps, drafts)).encode())
    api("POST", "/documents", json={"keys": {}, "only": [JOBS, "adr/1.md"]})
    assert statuses(cortex)["Jobs"] == "superseded"

    import_docs(workspace, with_manual=False)
    api("POST", "/documents", json={"keys": {"": ["doc:adr/unmerged.md"]}})  # from an older checkout
    assert statuses(cortex) == {
        **dict.fromkeys(["Jobs", "Guide", "Unmerged"], "active"),
        **dict.fromkeys(["Outbox", "As a note"], "superseded"),
        "Rich": "rejected",
    }


def test_what_a_person_decided_is_left_alone_and_circles_are_not_closed(workspace, repo, cortex):
    circle = {"adr/1.md": record("Superseded by 2", "One"), "adr/2.md": record("Superseded by 1", "Two")}
    repo.commit("Docs", circle | {JOBS: record(), OUTBOX: record(title="Outbox")})
    import_docs(workspace)
    found = stored(cortex)
    assert [found["One"].superseded_by, found["Two"].superseded_by] == [found["Two"].id, None]
    cortex.supersede(old=[found["Jobs"].id], by=found["Outbox"].id)
    import_docs(workspace)
    assert stored(cortex)["Jobs"].superseded_by == found["Outbox"].id
