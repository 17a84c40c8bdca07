import pytest

from cortex_memory.client import repo_config
from cortex_memory.protocol.errors import Invalid
from tests.repos import Repo


@pytest.mark.parametrize(
    "saved",
    [
        b"project: 1.10",
        b"\xef\xbb\xbf# ours\r\n\r\nProject: '1.10' # kept\r\n",
        "project: 1.10".encode("utf-16"),
    ],
)
def test_the_name_is_read_as_typed(tmp_path, saved):
    (tmp_path / ".cortex.yml").write_bytes(saved)
    assert repo_config.load(tmp_path).project == "1.10"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("token: hunter2", "CORTEX_TOKEN"),
        ("a: [", "line 1"),
        ("project=a", "option: value"),
        ("project: [a]", "one"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, saved, cause):
    (tmp_path / ".cortex.yml").write_text(saved)
    with pytest.raises(Invalid, match=cause) as error:
        repo_config.load(tmp_path)
    assert "hunter2" not in str(error.value)


def test_setting_the_project_keeps_other_lines():
    assert repo_config.with_project("", "a") == "project: a\n"
    assert (
        repo_config.with_project("# ours\r\nproject: a\r\ndocs: x", "b") == "# ours\r\nproject: b\r\ndocs: x"
    )


def test_namesakes_stay_apart_and_worktrees_together(tmp_path):
    one, two = Repo(tmp_path / "one/api"), Repo(tmp_path / "two/api")
    assert repo_config.choose_project(one.path) != repo_config.choose_project(two.path)
    one.commit("First of one")
    two.commit("First of two")
    one.git("worktree", "add", tmp_path / "linked")
    one.git("clone", "--bare", ".", tmp_path / "api.git")
    one.git("-C", tmp_path / "api.git", "worktree", "add", tmp_path / "of-bare")
    name = repo_config.choose_project(one.path)
    assert name.startswith("api-") and name != repo_config.choose_project(two.path)
    assert {repo_config.choose_project(tmp_path / tree) for tree in ("linked", "of-bare")} == {name}
    one.write(".cortex.yml", "project: chosen")
    assert repo_config.load(tmp_path / "linked").project == "chosen"
