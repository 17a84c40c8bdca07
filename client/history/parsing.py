"""Finds a symbol's lines with tree-sitter. Hooks never come here: they know those lines by fingerprints."""

import importlib
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from cortex_memory.client.history.symbols import by_look, symbols_by_look

# By extension: the grammar's package, after `tree_sitter_`, and its function.
_GRAMMARS = {
    **dict.fromkeys([".py", ".pyi"], ("python", "language")),
    **dict.fromkeys([".js", ".mjs", ".cjs", ".jsx", ".tsx"], ("typescript", "language_tsx")),
    **dict.fromkeys([".ts", ".mts", ".cts"], ("typescript", "language_typescript")),
    **dict.fromkeys([".c", ".h"], ("c", "language")),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
}
_DEFINES = re.compile(r"(?<!parameter)_(?:definition|declaration|item|spec|def)$|^variable_declarator$")
_C_TYPES = ("struct_specifier", "union_specifier", "enum_specifier")
_WRAPPERS = ("decorated_definition", "export_statement")


def definition_in(path: str, text: bytes, symbol: str) -> range | None:
    """The lines, from 0, that define `symbol`, which may be `Class.method`. Of several, the longest.

    Other languages, and code that macros make unparsable, are searched by the look of a definition.
    """
    *outer, name = re.split(r"\.|::", symbol)
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix.lower())
    if not grammar:
        return by_look(text, symbol)
    root = Parser(_language(*grammar)).parse(text).root_node
    found = [
        node
        for node in _definitions(root, text, name.encode())
        if not node.has_error and (not outer or outer[-1].encode() in _owners(node))
    ]
    if not found:
        return by_look(text, symbol)
    return max(map(_lines, found), key=len)


def symbols_in(path: str, text: bytes) -> Callable[[int], str | None]:
    """A function from a line's number, counted from 1, to what it is part of, such as `Client.send`."""
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix.lower())
    if not grammar:
        return symbols_by_look(text)
    root, lines = Parser(_language(*grammar)).parse(text).root_node, text.split(b"\n")

    def symbol_at(number: int) -> str | None:
        line = lines[number - 1] if number <= len(lines) else b""
        point = (number - 1, len(line) - len(line.lstrip()))
        node = root.descendant_for_point_range(point, point)
        names: list[str] = []
        while node:
            if _DEFINES.search(node.type) and (name := _name_of(node)):
                if "function" in node.type or "method" in node.type:
                    names = []  # what a function defines inside itself is its own affair
                names.append(name)
            node = node.parent
        return ".".join(reversed(names)) or None

    return symbol_at


def _name_of(definition: Node) -> str | None:
    """In C the name lies inside declarators, as in `char *name(void)`. Rust's `impl` has only a type."""
    node = definition
    while inner := node.child_by_field_name("name") or node.child_by_field_name("declarator"):
        node = inner
    if definition.type == "impl_item":
        node = definition.child_by_field_name("type") or definition
    return node.text.decode(errors="replace") if node != definition and node.text else None


@cache
def _language(package: str, function: str) -> Language:
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def _definitions(root: Node, text: bytes, name: bytes) -> Iterator[Node]:
    """From each use of the name, up to the definition that it names, if it names one."""
    for use in re.finditer(rb"(?<![\w$])%s(?![\w$])" % re.escape(name), text):
        node = root.descendant_for_byte_range(*use.span())
        while node and (parent := node.parent):
            if node not in (parent.child_by_field_name("name"), parent.child_by_field_name("declarator")):
                break
            if _DEFINES.search(parent.type) or (
                parent.type in _C_TYPES and parent.child_by_field_name("body")
            ):
                yield parent
                break
            node = parent


def _owners(node: Node) -> set[bytes]:
    """The classes, `impl` blocks and modules around a definition, and a Go method's receiver."""
    names = [node.child_by_field_name("receiver")]
    parent = node.parent
    while parent:
        names += [parent.child_by_field_name("name"), parent.child_by_field_name("type")]
        parent = parent.parent
    return {word for name in names if name and name.text for word in re.findall(rb"[\w$]+", name.text)}


def _lines(node: Node) -> range:
    while node.parent and node.parent.type in _WRAPPERS:
        node = node.parent
    (first, _), (last, column) = node.start_point, node.end_point
    return range(first, last + 1 if column else last)
