def test_file_tools_stay_inside_the_repository(agent, script, repo, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    (repo.path / "link.txt").symlink_to(tmp_path / "outside.txt")
    (repo.path / "door").symlink_to(tmp_path)
    for path in ("../outside.txt", str(tmp_path / "outside.txt"), "link.txt", "door/new.txt", ".git/config"):
        script.steps.extend([("read", {"path": path}), ("write", {"path": path, "content": "x"})])
    script.steps.extend([("outline", {"path": "door"}), ("grep", {"pattern": "private"})])
    agent.turn("Wander")
    assert all("outside the repository" in result for result in script.results[:-1])
    assert script.results[-1] == "No match."
    assert (tmp_path / "outside.txt").read_text() == "private"
    assert not (tmp_path / "new.txt").exists()


def test_an_edit_keeps_line_endings_and_other_bytes(agent, script, repo):
    file = repo.write("old.txt", b"caf\xe9\r\none\r\ntwo\r\none\r\n")
    script.steps.extend(
        ("edit", {"path": "old.txt", "old": old, "new": "1\n2"}) for old in ("one", "one\ntwo")
    )
    agent.turn("Edit")
    assert "2 times" in script.results[0]
    assert file.read_bytes() == b"caf\xe9\r\n1\r\n2\r\none\r\n"


def test_undo_restores_the_turn_and_keeps_the_users_edits(agent, script, repo):
    repo.commit("More", {"gone.py": "kept\n", "theirs.py": "1\n", ".gitignore": "local.txt\n"})
    repo.write("a.py", "the user's draft\n")
    repo.write("local.txt", "never tracked\n")

    def user_edits_meanwhile(_):
        repo.write("theirs.py", "2\n")
        return "Done."

    script.steps.extend(
        [
            ("write", {"path": "a.py", "content": "first\n"}),
            (
                "shell",
                {"command": "echo second > a.py; rm gone.py .gitignore; echo new > new.py; echo 2 >> b.py"},
            ),
            user_edits_meanwhile,
        ]
    )
    agent.turn("Change things")
    agent.turn("Only talk")
    repo.write("b.py", "the user's later edit\n")

    assert agent.journal.undo().startswith(
        "Restored: .gitignore, a.py, gone.py, new.py. Left, as edited since or too large to copy: b.py."
    )
    files = {file.name: file.read_text() for file in repo.path.glob("[a-z]*")}
    assert files == {
        "a.py": "the user's draft\n",
        "b.py": "the user's later edit\n",
        "gone.py": "kept\n",
        "theirs.py": "2\n",
        "local.txt": "never tracked\n",
    }
    assert agent.undo(1) == "There is nothing to undo."


def test_undo_keeps_a_copy_of_what_the_user_may_have_saved_while_a_command_ran(agent, repo):
    with agent.journal.watching_all():
        repo.write("a.py", "saved meanwhile\n")
        repo.write("draft.md", "also mine\n")
    aside = repo.path / agent.journal.undo().partition("is kept in ")[2]
    assert repo.git("status", "--porcelain") == ""
    assert [(aside / name).read_text() for name in ("a.py", "draft.md")] == [
        "saved meanwhile\n",
        "also mine\n",
    ]


def test_undo_leaves_files_that_only_came_into_view_and_stays_inside(agent, script, repo, tmp_path):
    repo.commit("More", {".gitignore": ".env\n", ".envrc": "1\n", "was/file": "1\n", "door/file": "1\n"})
    repo.write(".env", "ignored\n")
    mine = repo.write("nested/mine.txt", "mine\n")
    repo.git("init", "-q", "nested")
    (outside := tmp_path / "outside").mkdir()
    command = f"rm -rf nested/.git was door; echo 2 > .envrc; echo 2 > was; ln -s {outside} door"
    script.steps.append(("shell", {"command": command}))
    agent.turn("Tidy")
    agent.journal.undo()
    assert (mine.read_text(), (repo.path / ".envrc").read_text()) == ("mine\n", "1\n")
    assert not list(outside.iterdir())


def test_a_folder_that_looks_like_a_repository_lists_nothing_outside(agent, script, repo, tmp_path):
    (tmp_path / "outside.txt").touch()
    config = f"[core]\nrepositoryformatversion = 0\nbare = false\nworktree = {tmp_path}\n"
    for name, text in {
        "HEAD": "ref: refs/heads/x\n",
        "config": config,
        "objects/x": "",
        "refs/x": "",
    }.items():
        repo.write(f"odd/{name}", text)
    script.steps.extend([("outline", {"path": "odd"}), ("outline", {})])
    agent.turn("Look")
    assert script.results[0].startswith("Error") and script.results[1] == "a.py\nb.py\nodd/"


def test_a_secret_that_the_model_cannot_see_is_not_overwritten_by_its_mask(agent, script, repo):
    file = repo.write("settings.env", "API_KEY=a1B2c3D4e5f6G7h8\nPORT=1\n")

    def rewrite(request):
        seen = request["messages"][-1]["content"].partition("\n")[2]
        return "write", {"path": "settings.env", "content": seen.replace("PORT=1", "PORT=2")}

    script.steps.extend([("read", {"path": "settings.env"}), rewrite])
    agent.turn("Change the port")
    assert "Use edit" in script.results[-1]
    assert "a1B2c3D4e5f6G7h8" in file.read_text()
