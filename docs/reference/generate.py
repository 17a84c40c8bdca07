"""Writes the references in this folder from the code: `uv run python docs/reference/generate.py`.

Each thing gets one unwrapped line, so that two people's changes merge.
"""

import pkgutil
from pathlib import Path

import typer

from cortex_memory.cli import app, help
from cortex_memory.daemon.app import create_app
from cortex_memory.home.settings import Settings
from cortex_memory.mcp_shim import tools
from cortex_memory.mcp_shim.prompts import PROMPTS
from cortex_memory.mcp_shim.server import CONTEXT_URI

FOLDER = Path(__file__).parent
REGENERATE = "uv run python docs/reference/generate.py"
PROJECT = "/v1/projects/{project}"


def one_line(text):
    return " ".join((text or "").split())


def bullet(name, text, depth=0):
    return f"{'  ' * depth}- {name}: {one_line(text)}".removesuffix(": ")


def commands():
    yield "# Commands\n"
    yield "`cortex memory` and `cortex admin` only group the help: `cortex memory show` is `cortex show`."
    root = typer.main.get_command(app.build())
    for title, names in (("Everyday", app.EVERYDAY), ("Memory", app.MEMORY), ("Admin", app.ADMIN)):
        yield f"\n## {title}"
        for name in names:
            yield from command(f"cortex {name}", root.commands[name])


def command(name, found):
    if hasattr(found, "commands"):
        for member, each in found.commands.items():
            yield from command(f"{name} {member}", each)
        return
    usage = " ".join([name, *map(help.usage, help.arguments(found))])
    yield f"\n### `{usage}`\n\n{one_line(found.help)}"
    rows = [bullet(f"`{help.placeholder(each)}`", each.help) for each in help.arguments(found)]
    rows += [bullet(f"`{help.flags(each)}`", help.meaning(each)) for each in help.options(found)]
    if rows:
        yield from ["", *rows]


def mcp_tools():
    yield "# MCP tools\n"
    yield "Replies are text. Required arguments are bold, and `[]` marks a list."
    yield "Every tool also takes `cwd`, for an agent that works outside the folder it was launched in."
    yield "`core` is always on. Add other groups with `cortex mcp --tools A,B` or `CORTEX_TOOLS`."
    core = tools.load([])
    others = [module.name for module in pkgutil.iter_modules(tools.__path__) if module.name != "core"]
    for group in ["core", *others]:
        yield f"\n## {group}\n"
        for name, tool in tools.load([group]).items():
            if group == "core" or name not in core:
                yield bullet(f"`{name}`", tool.description)
                for argument, schema in tool.schema["properties"].items():
                    if argument != "cwd":
                        yield bullet(field_name(argument, tool.schema), schema.get("description"), depth=1)
    yield "\n## Resource and prompts\n"
    yield bullet(f"`{CONTEXT_URI}{{project}}`", "The project's overview briefing.")
    for prompt in PROMPTS.values():
        yield bullet(f"`{prompt.name}` (**{prompt.argument}**)", prompt.description)


def routes():
    yield "# Routes\n"
    yield f"`…` stands for `{PROJECT}`. Required fields are bold, and `[]` marks a list."
    yield "[HTTP and events](../http-api.md) has the rules, and `GET /openapi.json` every type and bound."
    document = create_app(None).openapi()
    by_tag = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            name = f"`{method.upper()} {path.replace(PROJECT, '…')}`"
            by_tag.setdefault(operation.get("tags", ["other"])[0], []).append(bullet(name, route(operation)))
    for tag, lines in sorted(by_tag.items()):
        yield from [f"\n## {tag.capitalize()}\n", *lines]
    yield "\n## Shapes\n"
    for name, schema in document["components"]["schemas"].items():
        yield from shape(name, schema)


def route(operation):
    parts = [operation.get("description", "")]
    query = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    if query:
        names = [f"**{each['name']}**" if each["required"] else each["name"] for each in query]
        parts.append(f"Query: {', '.join(names)}.")
    if body := shapes_in(operation.get("requestBody")):
        parts.append(f"Body: {' or '.join(body)}.")
    if reply := shapes_in(operation["responses"].get("200")):
        parts.append(f"Reply: {' or '.join(reply)}.")
    return " ".join(parts)


def shape(name, schema):
    fields = schema.get("properties", {})
    yield bullet(f"`{short(name)}`", ", ".join(field_name(field, schema) for field in fields))
    for field, about in fields.items():
        notes = [about.get("description", "")]
        if choices := [f"`{each}`" for values in found_in(about, "enum") for each in values]:
            notes.append(f"One of {', '.join(choices)}.")
        if inner := shapes_in(about):
            notes.append(f"See {' and '.join(inner)}.")
        if any(notes):
            yield bullet(field, " ".join(notes), depth=1)


def field_name(name, schema):
    field = schema["properties"][name]
    text = f"{name}[]" if "array" in found_in(field, "type") else name
    return f"**{text}**" if name in schema.get("required", []) else text


def shapes_in(part):
    return [f"`{short(reference.split('/')[-1])}`" for reference in found_in(part, "$ref")]


def short(name):
    """Two models of one name get their modules in front: `cortex_memory__protocol__facts__MergeIn`."""
    return name.removeprefix("cortex_memory__protocol__").replace("__", ".")


def found_in(part, key):
    """Every value of `key`, at any depth of a schema."""
    if isinstance(part, dict):
        if key in part:
            yield part[key]
        part = list(part.values())
    if isinstance(part, list):
        for each in part:
            yield from found_in(each, key)


def settings():
    yield "# Settings\n"
    yield "A setting comes from a flag, else the environment, else `config.toml` in `CORTEX_HOME`."
    yield 'In that file its name is in lower case, without `CORTEX_`: `embed_model = "none"`.'
    yield "An empty variable counts as unset. The daemon reads its settings as it starts."
    yield "[Hooks](../hooks.md) have a few variables of their own.\n"
    for name, field in Settings.model_fields.items():
        assert field.description, f"Give Settings.{name} a description."
        has_default = field.default and not field.default_factory
        default = f" Default: `{field.default}`." if has_default else ""
        yield bullet(f"`CORTEX_{name.upper()}`", field.description + default)


def pages():
    """The text of each page, by its path."""
    makers = {"commands": commands, "tools": mcp_tools, "routes": routes, "settings": settings}
    notice = f"<!-- Generated from the code. Do not edit; run: {REGENERATE} -->\n"
    return {FOLDER / f"{name}.md": "\n".join([notice, *make(), ""]) for name, make in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
