import pytest

from cortex_memory.client import operations
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import upkeep


def test_a_path_is_understood_by_its_end_or_the_candidates_are_named(workspace, repo):
    repo.commit(
        "Start", {"src/shop/core.py": "x", "a/util.py": "x", "b/util.py": "x", "src/hardcore.py": "x"}
    )
    done = operations.remember(workspace, "knowledge", title="Careful", paths=["Core.py", "shop", "util.py"])
    assert done.memory.paths == ["src/shop/core.py", "src/shop", "util.py"]
    assert "Did you mean a/util.py or b/util.py?" in upkeep.written(done)
    assert done.memory.id in operations.brief(workspace, paths=["core.py"]).shown
    done = operations.remember(workspace, "knowledge", title="Typed fast", paths=["cor.py", "src/new.py"])
    assert done.notices == ["There is no cor.py here. Did you mean src/shop/core.py?"]


def test_an_id_is_taken_as_it_is_shown(cortex):
    old, new = (cortex.write("decision", title=title) for title in ("Use npm", "Use pnpm"))
    assert cortex.supersede(old=[f"[{old.id}]"], by=f"[{new.id}]").old[0].superseded_by == new.id


def test_what_does_not_hold_is_never_called_current(workspace, repo, cli):
    repo.commit("Start", {"help.py": "x"})
    for status in ("accepted", "rejected"):
        operations.remember(workspace, "decision", title=f"Wrap {status}", status=status, paths=["help.py"])
    current = [line for line in cli("search", "wrap").stdout.splitlines() if "[current]" in line]
    assert (
        [line for line in current if "Wrap" in line] == [line for line in current if "accepted" in line] != []
    )


@pytest.mark.parametrize(
    ("kind", "given", "stored"),
    [
        ("feature", "On hold", "blocked"),
        ("feature", "wip", "in_progress"),
        ("feature", "To do", "planned"),
        ("commitment", "todo", "open"),
    ],
)
def test_common_spellings_of_a_status_are_understood(cortex, kind, given, stored):
    assert cortex.write(kind, title="Refunds", status=given).status == stored


def test_a_project_in_another_letter_case_is_neither_read_as_empty_nor_created(daemon, cortex):
    cortex.write("knowledge", title="Ibis lives here")
    with daemon.client(cortex.project.upper()) as other:
        for call in (lambda: other.search("ibis"), lambda: other.write("knowledge", title="Twin")):
            with pytest.raises(Invalid, match=f"there is {cortex.project}"):
                call()


@pytest.mark.parametrize("stored_first", [False, True])
def test_a_successor_takes_over_what_it_does_not_say_itself(cortex, stored_first):
    def replace(old, **fields):
        if not stored_first:
            return cortex.write(old.kind, supersedes=old.id, **fields)
        new = cortex.write(old.kind, **fields)
        cortex.act("supersede", old.id, by=new.id)
        return cortex.memory(new.id)

    rule = replace(cortex.write("decision", title="Use npm", pinned=True, tags=["js"]), title="Use pnpm")
    assert (rule.pinned, rule.tags) == (True, ["js"])

    old = cortex.write("feature", key="sso", title="SSO", status="blocked", remaining=["SAML"])
    feature = replace(old, title="Single sign-on")
    assert (feature.key, feature.status, feature.remaining) == ("sso", "blocked", ["SAML"])
    assert cortex.write("feature", key="sso", title="Single sign-on", status="done").id == feature.id
    assert cortex.act("restore", old.id).key == "sso" != cortex.memory(feature.id).key

    promise = cortex.write("commitment", title="Rotate keys", due="2020-01-01")
    assert replace(promise, title="Rotate all keys").due == promise.due

    ships = {"subject": "shop", "predicate": "ships to"}
    france = cortex.write("fact", **ships, object="France", many=True)
    spain = cortex.write("fact", **ships, object="Spain", many=True)
    assert replace(spain, **ships, object="Portugal").many
    assert not cortex.memory(france.id).retired


@pytest.mark.parametrize(
    ("given", "kind", "category"),
    [
        ("decision", "decision", None),
        ("Dead end", "knowledge", "failed_attempt"),
        ("gotcha", "knowledge", "gotcha"),
    ],
)
def test_remember_records_each_kind_anchored_as_a_tools_note_is(cli, repo, cortex, given, kind, category):
    repo.commit("Start", {"pay.py": "x"})
    cli("remember", "Tests live in pay", "--kind", given, "--path", "pay.py")
    [note] = cortex.memories(kind=[kind]).memories
    assert (note.title, note.category, note.branch) == ("Tests live in pay", category, "main")
    assert cortex.ties([note.id])["ties"][0]["blobs"] == {"pay.py": repo.git("rev-parse", "HEAD:pay.py")}


def test_a_guessed_fact_keeps_the_users_words_and_says_what_it_ends(cli, cortex):
    assert "Parser moved to Rust" in cli("remember", "Parser moved to Rust").stdout
    cli("remember", "Tests live in tests/")
    said = cli("remember", "Tests live in e2e/").stdout
    assert "It ends:" in said and "Tests live in tests/" in said
    cli(*said.split("`")[1].split()[1:])
    assert {"Tests live in tests/", "Tests live in e2e/"} <= {m.title for m in cortex.memories().memories}


def test_the_first_page_of_help_is_short_and_every_command_is_still_there(cli):
    listed = [
        line.split()[0]
        for line in cli("--help").stdout.split("Commands:\n")[1].splitlines()
        if line[2] != " "
    ]
    assert len(listed) <= 16 and "remember" in listed and "forget" not in listed
    for command in (["forget"], ["memory", "forget"]):
        text = cli(*command, "--help").stdout
        assert "--undo" in text and "<bool>" not in text
