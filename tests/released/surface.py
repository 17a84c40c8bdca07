"""What a program can rely on, as plain statements. It runs on the released code and on today's.

Each command, route, tool and method *offers* some things, and *needs* some from its caller.
A later release may offer more and need less. Words for people are left out, so they are free to change.
"""

import inspect
import json
import pkgutil
from pathlib import Path

import typer

from cortex_memory.cli.app import build
from cortex_memory.client.api import Cortex
from cortex_memory.daemon.app import create_app
from cortex_memory.mcp_shim import tools
from cortex_memory.protocol import errors

try:
    from cortex_memory.home.settings import Settings
except ImportError:  # where the release has it
    from cortex_memory.protocol.settings import Settings

# As docs/python.md listed them.
METHODS = "__init__ register_change write write_or_spool search context memory memories status events"
METHODS += " import_lines close"
ERRORS = "CortexError Invalid TooLarge Unauthorized Forbidden NotFound Conflict Unavailable"


def commands(name, command):
    offers, needs = [], []
    positions = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in positions:
            names = [f"argument {positions.index(parameter) + 1}"]
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
        for each in names:
            offers.append(f"{each} alone" if getattr(parameter, "is_flag", False) else f"{each} with a value")
            if parameter.multiple or parameter.nargs != 1:
                offers.append(f"{each} repeated")
        if parameter.required:
            needs.append(names[0])
    yield name, offers, needs
    for member, each in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {member}", each)


def values(place, schema, named, inside=()):
    """Pairs such as ("reply.hits[].id", "is string") and ("body.title", "required")."""
    if reference := schema.get("$ref"):
        if reference not in inside:  # a shape may hold itself
            yield from values(place, named[reference.split("/")[-1]], named, (*inside, reference))
        return
    for choice in [*schema.get("anyOf", []), *schema.get("oneOf", [])]:
        yield from values(place, choice, named, inside)
    if "type" in schema:
        yield place, f"is {schema['type']}"
    for choice in schema.get("enum", []):
        yield place, f"may be {choice}"
    if "items" in schema:
        yield from values(f"{place}[]", schema["items"], named, inside)
    for name, field in schema.get("properties", {}).items():
        if name in schema.get("required", []):
            yield f"{place}.{name}", "required"
        yield from values(f"{place}.{name}", field, named, inside)


def taken(pairs):
    """Input, as offers and needs. A field inside an object is needed only by those who send that object."""
    offers = [f"{place} {fact}" for place, fact in pairs if fact != "required"]
    needs = [place for place, fact in pairs if fact == "required"]
    return offers, needs


def routes():
    document = create_app(None).openapi()
    named = document["components"]["schemas"]

    def content(place, part):
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        return list(values(place, schema, named))

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            pairs = content("body", operation.get("requestBody", {}))
            for parameter in operation.get("parameters", []):
                if parameter["in"] == "query":
                    pairs += values(f"query.{parameter['name']}", parameter["schema"], named)
                    if parameter["required"]:
                        pairs.append((f"query.{parameter['name']}", "required"))
            offers, needs = taken(pairs)
            for status, reply in operation["responses"].items():
                if status.startswith("2"):
                    offers.append(f"status {status}")
                    # A reply that is never null any more breaks nobody.
                    offers += [" ".join(pair) for pair in content("reply", reply) if pair[1] != "is null"]
            yield f"{method.upper()} {path}", offers, needs


def mcp_tools():
    for group in pkgutil.iter_modules(tools.__path__):
        for name, tool in tools.load([group.name]).items():
            schema = tool.describe().input_schema
            yield f"tool {name} with --tools {group.name}", *taken(list(values("arguments", schema, {})))


def python():
    for method in METHODS.split():
        offers, needs = [], []
        for position, each in enumerate(inspect.signature(getattr(Cortex, method)).parameters.values()):
            if each.kind is each.VAR_KEYWORD:
                offers.append("any keyword")
                continue
            offers.append(f"keyword {each.name}")
            if each.kind is not each.KEYWORD_ONLY:
                offers.append(f"{each.name} at position {position}")
            if each.default is each.empty:
                needs.append(each.name)
        yield f"Cortex.{method}", offers, needs
    for name in ERRORS.split():
        yield f"errors.{name}", [f"is a {base.__name__}" for base in getattr(errors, name).__mro__], []


def describe():
    settings = ("settings", [f"CORTEX_{name.upper()}" for name in Settings.model_fields], [])
    parts = [
        *commands("cortex", typer.main.get_command(build())),
        *routes(),
        *mcp_tools(),
        *python(),
        settings,
    ]
    return {
        name: {"offers": sorted(set(offers)), "needs": sorted(set(needs))} for name, offers, needs in parts
    }


if __name__ == "__main__":
    Path("surface.json").write_text(json.dumps(describe(), indent=1))
