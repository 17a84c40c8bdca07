"""The edits from which a client's module puts its wiring together."""

import json
import shlex
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from cortex_memory.integrations.wiring.edits import Document, Edit, Hooks, Ignored, Server, WholeFile
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.plan import Site

PLUGIN = files("cortex_memory.integrations") / "plugin"  # the one source of the skills
MARK = "Kept current by `cortex init`. Delete this line to keep your own edits."


@dataclass(frozen=True)
class Wire:
    """Paths are from the top of the work tree."""

    site: Site
    launch: Launch

    def server(
        self, path: str, table: str, variables: str = "env", presets: Document | None = None, **fields: Any
    ) -> Edit:
        """The usual entry, with `fields` added or replaced. An empty one is left out."""
        entry = {"command": self.launch.program, "args": ["mcp"], variables: self.launch.variables} | fields
        filled = {key: value for key, value in entry.items() if value}
        return Server(self.site.root / path, table, filled, variables, presets or {})

    def command(self, *client: str) -> str:
        return shlex.join([self.launch.program, "hook", *client])

    def hooks(self, path: str, events: dict[str, list[Document]], version: int | None = None) -> Edit:
        return Hooks(self.site.root / path, events, version)

    def plugin_hooks(self) -> dict[str, list[Document]]:
        """Claude Code's events, as its plugin has them."""
        events: dict[str, list[Document]] = json.loads((PLUGIN / "hooks/hooks.json").read_bytes())["hooks"]
        return events

    def script(self, path: str, text: str) -> Edit:
        return WholeFile(self.site.root / path, text, MARK)

    def ignore(self, path: str) -> Edit:
        """For a file of hooks: committed, it would fail at every step of a teammate who has no Cortex."""
        return Ignored(self.site.git_dir / "info/exclude", f"/{path}")

    def skills(self, folder: str) -> list[Edit]:
        edits = []
        for skill in sorted((PLUGIN / "skills").iterdir(), key=str):
            text = (skill / "SKILL.md").read_text("utf-8").replace("\n---\n", f"\n# {MARK}\n---\n", 1)
            edits.append(self.script(f"{folder}/{skill.name}/SKILL.md", text))
        return edits
