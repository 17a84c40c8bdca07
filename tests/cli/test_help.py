import pytest
import typer
from typer.testing import CliRunner

from cortex_memory.cli import app, help


def walk(command, words=()):
    yield words, command
    for name, member in getattr(command, "commands", {}).items():
        yield from walk(member, (*words, name))


COMMANDS = dict(walk(typer.main.get_command(app.build())))


def help_of(*words):
    done = CliRunner().invoke(app.build(words), [*words, "--help"], prog_name="cortex", terminal_width=78)
    assert done.exit_code == 0, done.output
    return done.output


@pytest.mark.parametrize("words", [words for words, each in COMMANDS.items() if hasattr(each, "commands")])
def test_a_list_of_commands_has_one_line_for_each(words):
    rows = help_of(*words).partition("Commands:\n")[2].partition("\n\n")[0].splitlines()
    wrapped = [row.strip() for row in rows if row.startswith("   ")]
    assert rows and not wrapped, "Shorten the first sentence of the command's docstring."


def test_every_argument_and_option_is_explained():
    bare = [
        (*words, parameter.name)
        for words, command in COMMANDS.items()
        for parameter in [*help.arguments(command), *help.options(command)]
        if not parameter.help
    ]
    assert bare == []


def test_help_names_values_and_not_their_types():
    text = help_of("search")
    assert "cortex search [OPTIONS] [QUERY...]" in text
    assert "--path PATH" in text and "-n, --limit N" in text and "Default: 10." in text
    assert "<" not in text + help_of("token", "create")
