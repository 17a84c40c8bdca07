"""How help reads. Typer would show Python's types, as in `--path <list[str]>`; this shows `--path PATH`."""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *map(usage, arguments(self))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        if arguments(self):
            with formatter.section("Arguments"):
                formatter.write_dl([(placeholder(each), each.help or "") for each in arguments(self)])
        with formatter.section("Options"):
            rows = [(flags(each), meaning(each)) for each in options(self)]
            formatter.write_dl([*rows, ("--help", "Show this message and exit.")])


def summary(text: str | None) -> str:
    """For a list of commands: the first sentence, which should fit on one line."""
    return re.split(r"(?<=\.)\s", text or "", maxsplit=1)[0]


def arguments(command: Any) -> list[TyperArgument]:
    return [each for each in command.params if isinstance(each, TyperArgument) and not each.hidden]


def options(command: Any) -> list[TyperOption]:
    return [each for each in command.params if isinstance(each, TyperOption) and not each.hidden]


def placeholder(parameter: TyperArgument | TyperOption) -> str:
    """Its `metavar` if it has one, N for a number, or else its own name in capitals."""
    if parameter.metavar:
        return parameter.metavar
    if isinstance(parameter.default, int):
        return "N"
    return parameter.opts[0].lstrip("-").upper()


def usage(argument: TyperArgument) -> str:
    text = placeholder(argument)
    if argument.nargs != 1:
        text += "..."
    return text if argument.required else f"[{text}]"


def flags(option: TyperOption) -> str:
    text = ", ".join(sorted(option.opts, key=len))
    if option.secondary_opts:
        return f"{text} / {', '.join(option.secondary_opts)}"
    return text if option.is_flag else f"{text} {placeholder(option)}"


def meaning(option: TyperOption) -> str:
    sentences = [option.help or ""]
    if option.required:
        sentences.append("Required.")
    elif option.secondary_opts:
        usual = option.opts if option.default else option.secondary_opts
        sentences.append(f"Default: {usual[0]}.")
    elif option.default:
        sentences.append(f"Default: {option.default}.")
    return " ".join(sentences).strip()
