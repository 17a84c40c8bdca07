"""The agent clients that Cortex can wire, and the edits that each one needs."""

import json
import shlex
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from cortex_memory.integrations.wiring.edits import Block, Document, Edit, Hooks, Server, WholeFile
from cortex_memory.integrations.wiring.launch import Launch
from cortex_memory.integrations.wiring.plan import Site
from cortex_memory.protocol.errors import Invalid

PLUGIN = files("cortex_memory.integrations") / "plugin"  # the one source of the skills and the hook events
SKILL_MARK = "# Kept current by `cortex init`. Delete this line to keep your own edits."


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    program: str
    traces: tuple[str, ...]  # what it leaves in a repository
    edits: Callable[[Site, Launch], list[Edit]]  # its server entry first
    approval: str  # the step that only the user may take

    def found(self, site: Site) -> bool:
        return any((site.root / trace).exists() for trace in self.traces) or bool(shutil.which(self.program))


def _claude(site: Site, launch: Launch) -> list[Edit]:
    # Unlike settings.json, the local settings also load when Claude Code starts in a subfolder.
    settings = ".claude/settings.local.json"
    return [
        Server(site.root / ".mcp.json", "mcpServers", _entry(launch) | {"alwaysLoad": True}),
        Hooks(site.root / settings, _hook_events(launch)),
        Block(site.git_dir / "info/exclude", f"/{settings}"),
        *_skills(site.root / ".claude/skills"),
    ]


def _codex(site: Site, launch: Launch) -> list[Edit]:
    # Codex waits one second for an optional server, less than the shim takes to load. It refuses to start
    # without a required one, so an entry that teammates may share stays optional.
    entry = _entry(launch) | _filled({"required": not launch.portable})
    server = Server(site.root / ".codex/config.toml", "mcp_servers", entry)
    return [server, *_skills(site.root / ".agents/skills")]


def _gemini(site: Site, launch: Launch) -> list[Edit]:
    server = Server(site.root / ".gemini/settings.json", "mcpServers", _entry(launch))
    return [server, *_skills(site.root / ".agents/skills")]


def _opencode(site: Site, launch: Launch) -> list[Edit]:
    commented = site.root / "opencode.jsonc"
    entry: Document = {"type": "local", "command": [launch.program, "mcp"], "environment": launch.variables}
    path = commented if commented.exists() else site.root / "opencode.json"
    return [
        Server(path, "mcp", _filled(entry), variables="environment"),
        *_skills(site.root / ".claude/skills"),
    ]


def _cursor(site: Site, launch: Launch) -> list[Edit]:
    return [Server(site.root / ".cursor/mcp.json", "mcpServers", {"type": "stdio"} | _entry(launch))]


def _vscode(site: Site, launch: Launch) -> list[Edit]:
    return [Server(site.root / ".vscode/mcp.json", "servers", {"type": "stdio"} | _entry(launch))]


def _entry(launch: Launch) -> Document:
    return _filled({"command": launch.program, "args": ["mcp"], "env": launch.variables})


def _filled(entry: Document) -> Document:
    return {key: value for key, value in entry.items() if value}


def _hook_events(launch: Launch) -> dict[str, list[Document]]:
    events: dict[str, list[Document]] = json.loads((PLUGIN / "hooks/hooks.json").read_bytes())["hooks"]
    for groups in events.values():
        for group in groups:
            for handler in group["hooks"]:
                handler["command"] = shlex.join([launch.program, "hook"])
    return events


def _skills(folder: Path) -> list[Edit]:
    edits: list[Edit] = []
    for skill in sorted((PLUGIN / "skills").iterdir(), key=str):
        text = (skill / "SKILL.md").read_text("utf-8").replace("\n---\n", f"\n{SKILL_MARK}\n---\n", 1)
        edits.append(WholeFile(folder / skill.name / "SKILL.md", text, SKILL_MARK))
    return edits


CLAUDE = Client(
    "claude", "Claude Code", "claude", (".claude",), _claude, "approve the cortex server when it asks."
)
CLIENTS = (
    CLAUDE,
    Client("codex", "Codex", "codex", (".codex",), _codex, "trust this folder when it asks."),
    Client("gemini", "Gemini CLI", "gemini", (".gemini",), _gemini, "trust this folder when it asks."),
    Client(
        "opencode", "opencode", "opencode", (".opencode", "opencode.json", "opencode.jsonc"), _opencode, ""
    ),
    Client("cursor", "Cursor", "cursor", (".cursor",), _cursor, "enable cortex in its MCP settings."),
    Client("vscode", "VS Code", "code", (".vscode",), _vscode, "trust the cortex server when it asks."),
)


def choose(site: Site, names: Iterable[str] = ()) -> list[Client]:
    """The clients named or, with no names, Claude Code and whichever others are found."""
    wanted = {name.strip().lower() for listed in names for name in listed.split(",")}
    if not wanted:
        return [client for client in CLIENTS if client is CLAUDE or client.found(site)]
    known = [client.name for client in CLIENTS]
    if unknown := wanted - {*known, "all", "none"}:
        raise Invalid(f"There is no client {min(unknown)!r}. Choose from {', '.join(known)}, all or none.")
    return [client for client in CLIENTS if wanted & {client.name, "all"}]
