import os

import psutil
import pytest

from cortex_memory.client.git import checkout, runner
from cortex_memory.client.git.commits import MAX_FILES, list_commits, read_commit, read_commits
from cortex_memory.client.git.diffs import capped_diff
from cortex_memory.protocol.limits import DIFF_BYTES
from tests.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my café")


def head_diff(repo):
    return capped_diff(repo.path, read_commit(repo.path, repo.head))


def fake_git(tmp_path, monkeypatch, script):
    program = tmp_path / "git"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


def test_git_gets_no_input(tmp_path, monkeypatch):
    fake_git(tmp_path, monkeypatch, "cat; echo done")
    assert runner.run(tmp_path, "status") == "done"


def test_a_silent_git_is_ended_with_its_children(tmp_path, monkeypatch):
    fake_git(tmp_path, monkeypatch, "sleep 600")
    before = set(psutil.Process().children())
    with pytest.raises(runner.GitError, match="did not answer"):
        runner.run(tmp_path, "status", timeout=0.2)
    assert set(psutil.Process().children()) <= before


def test_endless_output_is_cut_while_it_is_read(tmp_path, monkeypatch):
    fake_git(tmp_path, monkeypatch, "yes")
    assert runner.run(tmp_path, "status", limit=5) == "y\ny\ny"


def test_a_hook_s_variables_do_not_redirect_git(repo, tmp_path, monkeypatch):
    sha, other = repo.commit("Mine"), Repo(tmp_path / "other")
    other.commit("Theirs")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    assert checkout.find_commit(repo.path) == sha


def test_root_merge_and_rename_commits(repo):
    root = repo.commit("Root\n\nBecause.", {"a.py": "a = 1\n"})
    assert "+a = 1" in head_diff(repo)
    repo.git("switch", "-c", "side")
    repo.commit("Side", {"b.py": "b = 1\n"})
    repo.git("switch", "main")
    repo.commit("Main", {"c.py": "c = 1\n"})
    repo.git("merge", "--no-ff", "side")
    assert read_commit(repo.path, repo.head).files == ["b.py"]
    assert "+b = 1" in head_diff(repo) and "c.py" not in head_diff(repo)
    repo.commit("Rename", {"a.py": None, "z.py": "a = 1\n"})
    assert "rename from a.py\nrename to z.py" in head_diff(repo)
    newest, *_, oldest = read_commits(repo.path, list_commits(repo.path, "HEAD", "f" * 40))
    assert (newest.files, newest.renames) == (["a.py", "z.py"], {"a.py": "z.py"})
    assert (oldest.sha, oldest.subject, oldest.body, oldest.files) == (root, "Root", "Because.", ["a.py"])


def test_odd_names_and_encodings(repo):
    files = {
        "latin.txt": b"caf\xe9\n",
        "a.png": b"\x89PNG\0pixels",
        "résumé.md": "é\n",
        "a\tb": "t\n",
        "-x": "x\n",
    }
    repo.commit("Odd", files)
    assert set(read_commit(repo.path, repo.head).files) == set(files)
    diff = head_diff(repo)
    assert "+caf\ufffd" in diff and "b/résumé.md" in diff and "+x" in diff and "+t" in diff
    assert "a.png" in diff and "pixels" not in diff


def test_user_config_does_not_alter_the_patch(repo, tmp_path):
    repo.commit("One", {"a.py": "1\n\n2\n", ".gitattributes": "*.py diff=marked\n"})
    repo.commit("Two é", {"a.py": "1\n\n3\n"})
    plain = head_diff(repo), read_commit(repo.path, repo.head)
    script = f"touch {tmp_path}/ran"
    for setting in (
        *(f"{name}={script}" for name in ("diff.external", "diff.marked.textconv", "core.pager")),
        *(
            "color.ui=always",
            "color.diff=always",
            "diff.noprefix=true",
            "diff.context=0",
            "log.showRoot=false",
        ),
        *("diff.suppressBlankEmpty=true", "i18n.logOutputEncoding=latin1", "format.pretty=oneline"),
    ):
        repo.git("config", *setting.split("=", 1))
    assert (head_diff(repo), read_commit(repo.path, repo.head)) == plain
    assert not (tmp_path / "ran").exists()


def test_a_huge_commit_keeps_the_source_edit_and_names_the_rest(repo):
    long = "".join(f"line {number}\n" for number in range(20_000))
    repo.commit(
        "Big", {"a.bin": "x" * 20_000_000, "b.txt": long, "uv.lock": "pinned\n", "z.py": "edit = 1\n"}
    )
    diff = head_diff(repo)
    assert len(diff.encode()) <= DIFF_BYTES
    assert "+edit = 1" in diff and "+line 7\n" in diff and "pinned" not in diff
    assert all(name in diff.splitlines()[-1] for name in ("a.bin", "b.txt", "uv.lock"))


def test_the_file_list_is_capped(repo):
    repo.commit("Many", {f"f{number}": "" for number in range(MAX_FILES + 20)})
    commit = read_commit(repo.path, repo.head)
    assert (len(commit.files), commit.file_count) == (MAX_FILES, MAX_FILES + 20)
    assert "310 more files" in head_diff(repo)


def test_a_shallow_edge_does_not_add_every_file(repo, tmp_path):
    repo.commit("One", {"a": "1"})
    repo.commit("Two", {"b": "2"})
    repo.git("clone", "--depth=1", repo.path.as_uri(), tmp_path / "shallow")
    commit = read_commit(tmp_path / "shallow", repo.head)
    assert commit.shallow and commit.files == []


def test_one_git_reads_many_objects(repo):
    repo.commit("One", {"a b": "text\n", "big": "x" * 5_000_000, "dir/c": ""})
    with runner.object_reader(repo.path) as read:
        names = ("big", "no such", "a b", "dir", "dir/c")
        assert [read(f"HEAD:{name}") for name in names] == [b"\0", None, b"text\n", b"\0", b""]


@pytest.mark.parametrize(
    "url",
    [
        "https://me:hunter2@example.com/team/api.git",
        "git@example.com:team/api.git",
        "ssh://example.com:22/team/api/",
    ],
)
def test_every_form_of_a_remote_has_one_name(repo, url):
    repo.git("remote", "add", "upstream", url)
    assert checkout.remote_name(repo.path) == "example.com/team/api"
