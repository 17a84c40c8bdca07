"""reStructuredText as Markdown, so that one reader serves both."""

import re
from collections.abc import Iterator
from textwrap import indent

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

_SETTINGS = {
    "file_insertion_enabled": False,  # a document must not pull in files or URLs
    "raw_enabled": False,
    "syntax_highlight": "none",
    "report_level": 5,  # Sphinx's own roles and directives are errors to docutils: keep quiet, and go on
    "halt_level": 5,
}
_PEP_HEADER = re.compile(r"[A-Z][\w-]*: ")
_ROLE = re.compile(r":[\w:-]+:`([^`]*)`")


def as_markdown(source: str) -> str:
    settings = frontend.get_default_settings(Parser)
    vars(settings).update(_SETTINGS)
    document = utils.new_document("", settings)
    try:
        Parser(rfc2822=bool(_PEP_HEADER.match(source))).parse(source, document)
        if not document.children and source.strip():  # how docutils refuses a line of 10,000 characters
            raise ValueError
        return _blocks(document, 0)
    except Exception:  # docutils has no error class of its own for odd input
        raise ValueError("it is not reStructuredText that docutils can read.") from None


def _blocks(parent: nodes.Element, depth: int) -> str:
    children = (child for child in parent.children if isinstance(child, nodes.Element))
    return "\n\n".join(filter(None, (_block(child, depth) for child in children)))


def _block(node: nodes.Element, depth: int) -> str:
    match node:
        case nodes.section():
            return _blocks(node, depth + 1)
        case nodes.title() if isinstance(node.parent, nodes.section):
            return f"{'#' * min(depth, 6)} {_inline(node)}"
        case nodes.system_message():
            return _unknown_directive(node)
        case nodes.Invisible():
            return ""
        case nodes.literal_block() | nodes.doctest_block():
            return _fenced(node.astext())
        case nodes.field() | nodes.definition_list_item():
            name, *_, value = node.children
            assert isinstance(value, nodes.Element)
            return f"{_inline(name)}: {_blocks(value, depth)}"
        case nodes.list_item():
            return "- " + indent(_blocks(node, depth), "  ").lstrip()
        case nodes.table():
            return "\n".join(_rows(node))
        case nodes.Admonition() | nodes.block_quote():
            return indent(_blocks(node, depth), "> ", lambda _: True)
        case nodes.TextElement():
            return _inline(node)
        case _:
            return _blocks(node, depth)


def _unknown_directive(error: nodes.system_message) -> str:
    """Sphinx's `seealso` or `deprecated` still holds words that are worth finding."""
    if not error.children[0].astext().startswith("Unknown directive"):
        return ""
    return _fenced(error.children[-1].astext())


def _fenced(code: str) -> str:
    return f"~~~~\n{code}\n~~~~"


def _rows(table: nodes.table) -> Iterator[str]:
    for number, row in enumerate(table.findall(nodes.row)):
        cells = [_blocks(entry, 0) for entry in row.children if isinstance(entry, nodes.entry)]
        yield "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"
        if number == 0:
            yield "|---" * len(cells) + "|"


def _inline(node: nodes.Node) -> str:
    match node:
        case nodes.problematic():
            return _ROLE.sub(r"\1", node.astext())
        case nodes.literal():
            return f"`{node.astext()}`"
        case nodes.reference() if node.get("refuri", node.astext()) != node.astext():
            return f"[{node.astext()}]({node['refuri']})"
        case nodes.Element():
            return "".join(map(_inline, node.children))
        case _:
            return node.astext()
