from markdown_it import MarkdownIt

from cortex_memory.client import operations
from cortex_memory.client.history.importing import import_git
from cortex_memory.client.history.register import register_change
from cortex_memory.protocol.render import markdown


def test_a_review_gives_reasons_and_names_the_commits_without_one(workspace, repo, cortex, cli):
    repo.commit("Root", {"pay.py": "1\n"})
    cortex.write("decision", title="Whole cents", choice="Integers", paths=["pay.py"])
    cortex.write("decision", title="Elsewhere", choice="Other", paths=["ui.py"])
    repo.git("switch", "-c", "feature")
    repo.commit("Round", {"pay.py": "2\n"})
    register_change(workspace, what="Round", why="Totals drifted", risks=["Old invoices"])
    bare = repo.commit("Tidy\n\nA message is not a recorded reason.", {"b.py": "1\n"})
    import_git(workspace)
    done = cli("review", "main..HEAD", "--check", check=False)
    assert done.returncode == 1 and "Elsewhere" not in done.stdout
    assert all(part in done.stdout for part in ("Totals drifted", "Old invoices", "Whole cents"))
    assert bare[:10] in done.stdout.partition("## No recorded reason")[2]
    cli("register", "--why", "Easier to read")
    assert "2 of 2" in cli("review", "main", "--check").stdout


def test_recorded_text_is_never_markup(workspace, repo):
    repo.commit("Root")
    repo.commit("<b>Subject</b>")
    text = "# ![x](http://example.com) <img src=x> `a` __init__ snake_case @team\n\n## Heading"
    register_change(workspace, what="**x", why=text, risks=[text])
    html = MarkdownIt().render(markdown.review(operations.review(workspace, "HEAD^..HEAD")))
    assert not any(tag in html for tag in ("<img", "<b>", "<h1", "<a ", "<h2>Heading"))
    assert "__init__ snake_case <code>@team</code>" in html
