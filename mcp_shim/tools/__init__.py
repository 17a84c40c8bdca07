"""One module per group of tools, each with a list `TOOLS`. `core` is always on; the others are opt-in."""

import importlib
import pkgutil
from collections.abc import Iterable

from cortex_memory.mcp_shim.tool import Tool
from cortex_memory.protocol.errors import Invalid


def load(groups: Iterable[str]) -> dict[str, Tool]:
    known = [module.name for module in pkgutil.iter_modules(__path__)]
    tools: dict[str, Tool] = {}
    for group in ("core", *groups):
        if group not in known:
            raise Invalid(f"There is no tool group {group!r}. Choose from: {', '.join(known)}.")
        tools |= {tool.name: tool for tool in importlib.import_module(f"{__name__}.{group}").TOOLS}
    return tools
