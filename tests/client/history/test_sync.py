import random
from collections import defaultdict

import pytest

from cortex_memory.client.history import position
from cortex_memory.client.history.register import register_change
from cortex_memory.client.history.sync import catch_up, sync
from cortex_memory.client.workspace import Workspace
from tests.long_branch import grow_branch, post_reasons
from tests.repos import Repo


def reasons_at(cortex, sha):
    return {trail.memory.why for trail in cortex.trails_at([sha]) if trail.memory.origin == "agent"}


@pytest.fixture
def work(workspace, repo):
    """Commits files and registers `name` as the reason."""
    repo.commit("Root", {"shared.py": "value = 0\n"})
    sync(workspace)

    def commit(name, files=None):
        sha = repo.commit(name, files or {f"{name}.py": f"{name} = 1\n"})
        register_change(workspace, what=name, why=name)
        return sha

    return commit


def test_an_amended_commit_takes_over_the_memory(workspace, repo, cortex, work):
    old = work("retry")
    repo.write("retry.py", "entirely = 'different'\n")
    repo.git("commit", "-a", "--amend", "-m", "Other words")
    register_change(workspace, what="Retry", risks=["Slower"])
    cortex.register_change(repository="r", sha=old, what="Posted late")
    memory = cortex.memory(repo.head)
    assert (memory.key, memory.what, memory.why, memory.risks) == (
        repo.head,
        "Posted late",
        "retry",
        ["Slower"],
    )
    assert "entirely" in memory.diff and cortex.status().memories == 2


def test_an_imported_commit_is_not_imported_again_when_amended(workspace, repo, cortex, work):
    repo.commit("Typo", {"a.py": "a = 1\n"})
    catch_up(workspace)
    repo.git("commit", "--amend", "-m", "Fixed")
    catch_up(workspace)
    assert {memory.what for memory in cortex.memories().memories} == {"Root", "Fixed"}


def test_a_conflict_is_followed_and_a_dropped_commit_is_not(workspace, repo, cortex, work):
    repo.git("switch", "-c", "side")
    work("dropped")
    work("conflicting", {"shared.py": "value = 1\n"})
    repo.git("switch", "main")
    upstream = repo.commit("Upstream", {"shared.py": "value = 2\n"})
    repo.git("rebase", "--onto", "main", "side^", "side", check=False)
    repo.write("shared.py", "value = 3\n")
    repo.git("add", "-A")
    repo.git("rebase", "--continue")
    sync(workspace)
    assert (reasons_at(cortex, repo.head), reasons_at(cortex, upstream)) == ({"conflicting"}, set())


def test_a_commit_made_again_after_a_revert_is_a_new_one(workspace, repo, cortex, work):
    repo.git("revert", "--no-edit", work("cache"))
    again = repo.commit("cache", {"cache.py": "cache = 1\n"})
    sync(workspace)
    assert reasons_at(cortex, again) == set()


@pytest.mark.parametrize(
    ("message", "extra"),
    [("Feature (#3)", {}), ("Feature (#3)\n\n* one\n\n* two", {"review.py": "suggested = 1\n"})],
    ids=["by the combined diff", "by the listed subjects"],
)
def test_a_squash_is_recognised_in_a_clone_without_the_branch(repo, cortex, work, tmp_path, message, extra):
    repo.git("clone", "--no-local", ".", tmp_path / "forge")
    repo.git("switch", "-c", "feature")
    work("one")
    work("two")
    forge = Repo(tmp_path / "forge")
    squash = forge.commit(message, {"one.py": "one = 1\n", "two.py": "two = 1\n", **extra})
    cortex.register_change(repository="r", sha=squash, what="Feature (#3)", origin="import")
    sync(Workspace(forge.path, forge.path, cortex))
    assert reasons_at(cortex, squash) == {"one", "two"}
    assert {memory.what for memory in cortex.memories().memories} == {"Root", "one", "two"}
    assert cortex.register_change(repository="r", sha=squash, what="Its own reasons").status == "active"


def test_a_cherry_pick_shares_a_memory_that_was_posted_without_git(workspace, repo, cortex, work):
    repo.git("switch", "-c", "side")
    sha = repo.commit("Fix", {"fix.py": "fix = 1\n"})
    cortex.register_change(repository="r", sha=sha, what="Fix", why="posted")
    repo.git("switch", "main")
    repo.commit("Other", {"other.py": "other = 1\n"})
    repo.git("cherry-pick", sha)
    sync(workspace)
    assert (cortex.memory(repo.head).key, reasons_at(cortex, repo.head)) == (sha, {"posted"})


class History:
    """Does random things to a branch, and knows which reasons each of its commits should lead to."""

    MOVES = (
        "commit",
        "amend",
        "rebase",
        "fixup",
        "rename",
        "revert",
        "squash_by_reset",
        "squash_on_the_forge",
    )

    def __init__(self, repo, workspace, seed):
        self.repo, self.workspace, self.random = repo, workspace, random.Random(seed)
        self.branch = []  # the reasons of each commit on it, oldest first
        self.landed, self.all, self.count = {}, [], 0
        repo.commit("Root", {"root.py": "root = 1\n"})
        repo.git("switch", "-c", "work")

    def fresh_file(self):
        self.count += 1
        return {f"f{self.count}.py": f"first_{self.count} = 1\nsecond_{self.count} = 2\n"}

    def reason(self):
        self.branch.append(set())
        if self.random.random() < 0.8:
            self.all.append(why := f"reason {len(self.all)}")
            register_change(self.workspace, what="Work", why=why)
            self.branch[-1].add(why)

    def commit(self):
        self.repo.commit("Work", self.fresh_file())
        self.reason()

    def rename(self):
        [name] = self.fresh_file()
        self.repo.git("mv", self.random.choice(self.repo.git("ls-files").split()), name)
        self.repo.commit("Rename")
        self.reason()

    def revert(self):
        self.repo.git("revert", "--no-edit", "HEAD")
        self.reason()
        self.commit()  # so that no squash is empty

    def amend(self):
        [(name, text)] = self.fresh_file().items()
        self.repo.git("add", self.repo.write(name, text))
        self.repo.git("commit", "--amend", "-m", f"Amended {name}")

    def advance_main(self):
        self.repo.git("switch", "main")
        self.landed[self.repo.commit("Upstream", self.fresh_file())] = set()
        self.repo.git("switch", "work")

    def rebase(self):
        self.advance_main()
        self.repo.git("rebase", "main")

    def fixup(self):
        self.repo.git("commit", "--amend", "-m", f"Target {self.count}")
        self.repo.commit(f"fixup! Target {self.count}", self.fresh_file())
        self.reason()
        self.repo.git("rebase", "-i", "--autosquash", "main")
        self.branch[-2:] = [self.branch[-2] | self.branch[-1]]

    def squash_by_reset(self):
        self.repo.git("reset", "--soft", f"HEAD~{len(self.branch)}")
        self.repo.commit("Squashed")
        self.branch = [set().union(*self.branch)]

    def squash_on_the_forge(self):
        self.advance_main()
        self.repo.git("switch", "main")
        self.repo.git("merge", "--squash", "work")
        self.landed[self.repo.commit("Merged (#1)")] = set().union(*self.branch)
        self.repo.git("switch", "-C", "work")
        self.branch = []
        self.commit()

    def expected(self):
        shas = self.repo.git("rev-list", "--reverse", "main..work").split()
        return self.landed | dict(zip(shas, self.branch, strict=True))


@pytest.mark.parametrize("seed", range(4))
def test_no_reasoning_is_lost_duplicated_or_misplaced(repo, workspace, cortex, seed):
    history = History(repo, workspace, seed)
    history.commit()
    played = history.random.choices(History.MOVES, k=8)
    for move in played:
        getattr(history, move)()
        if history.random.random() < 0.3:
            catch_up(workspace)
    sync(workspace)

    expected, found = history.expected(), defaultdict(set)
    for trail in cortex.trails_at(expected):
        for sha in expected.keys() & trail.commits:
            found[sha] |= {trail.memory.why} if trail.memory.origin == "agent" else set()
    assert found == expected, played
    stored = [memory.why for memory in cortex.memories(limit=500).memories if memory.origin == "agent"]
    assert sorted(stored) == sorted(history.all), played


@pytest.mark.parametrize("state", ["kept", "empty", "wrong", "synced halfway"])
def test_reasons_follow_a_rebase_that_is_longer_than_any_window(workspace, repo, cortex, state):
    count = 1100 if state == "kept" else 60
    repo.commit("Root", {"root.py": "root = 1\n"})
    sync(workspace)
    post_reasons(cortex, grow_branch(repo, count))
    repo.commit("Upstream", {"upstream.py": "upstream = 1\n"})
    if state == "synced halfway":
        repo.env["GIT_SEQUENCE_EDITOR"] = f"sed -i.old {count - 2}s/pick/edit/"
        repo.git("rebase", "-i", "main", "long")
        catch_up(workspace)
        repo.git("rebase", "--continue")
    else:
        repo.git("rebase", "main", "long")
    if state in ("empty", "wrong"):
        position.beside(workspace, ".json").write_text("" if state == "empty" else '{"reflog": "many"}')

    assert catch_up(workspace)

    shas = repo.git("rev-list", "--reverse", "main..long").split()
    assert {trail.memory.key: trail.memory.why for trail in cortex.trails_at(shas)} == {
        sha: f"Reason {number}" for number, sha in enumerate(shas)
    }


def test_a_long_squash_by_reset_keeps_every_reason(workspace, repo, cortex):
    repo.commit("Root", {"root.py": "root = 1\n"})
    sync(workspace)
    post_reasons(cortex, grow_branch(repo, 120))
    repo.git("switch", "long")
    repo.git("reset", "--soft", "main")
    squash = repo.commit("Squashed")
    catch_up(workspace)
    assert len(reasons_at(cortex, squash)) == 120
