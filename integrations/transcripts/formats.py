"""The lines of Claude Code's and Codex's logs, as messages. Unknown kinds of line give none."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
# What the clients file under the user's name though nobody typed it.
_UNTYPED = ("<local-command-", "<bash-stdout>", "<task-notification>", "[Request interrupted")
_CODEX_UNTYPED = r"# AGENTS\.md instructions|<(?:[a-z]+_[a-z_]+|skill|INSTRUCTIONS)\b"
_COMMAND = r"<command-(?:name|args)>([^<]*)"
_PATCHED = r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?=\\n|\n)"
_EXIT_CODE = r"(?:exited with code|Exit code:) [1-9]"


def claude(line: Json) -> Iterator[Json]:
    role = line.get("type")
    if role not in ("user", "assistant") or line.get("isMeta") or line.get("isCompactSummary"):
        return
    content = line["message"]["content"]
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for index, block in enumerate(blocks):
        found = {"key": f"{line['uuid']}/{index}", "role": role}
        if block["type"] == "text":
            yield found | {"text": _typed(block["text"]) if role == "user" else block["text"]}
        elif block["type"] == "tool_use":
            name, arguments = block["name"], block["input"]
            paths = [file_of(arguments)] if name in EDIT_TOOLS else []
            text = json.dumps(arguments, ensure_ascii=False)
            yield found | {"tool": name, "call_id": block["id"], "text": text, "paths": paths}
        elif block["type"] == "tool_result":
            result = {"text": _text(block.get("content", "")), "failed": bool(block.get("is_error"))}
            yield found | result | {"role": "tool", "call_id": block["tool_use_id"]}


def file_of(arguments: Json) -> str:
    """The file that one of Claude Code's tools reads or changes."""
    return str(arguments.get("file_path") or arguments.get("notebook_path") or "")


def inside(root: Path, cwd: str, path: str) -> str:
    """A file's path from the top of the repository. Empty if it lies outside."""
    full = Path(os.path.realpath(Path(cwd, path)))
    return full.relative_to(root).as_posix() if path and full.is_relative_to(root) else ""


def _typed(text: str) -> str:
    """What a person wrote of a user's message. A slash command counts if it was given words."""
    if text.startswith("<command-"):
        words = [part for part in re.findall(_COMMAND, text) if part.strip()]
        return " ".join(words) if len(words) > 1 else ""
    while text.lstrip().startswith("<system-reminder>"):
        text = text.rpartition("</system-reminder>")[2] if "</system-reminder>" in text else ""
    return "" if text.startswith(_UNTYPED) else text


def codex(line: Json) -> Iterator[Json]:
    """Reads what the model was sent. The `event_msg` lines repeat that."""
    if line.get("type") != "response_item":
        return
    item = line["payload"]
    kind, key = item["type"], {"key": item["id"]} if item.get("id") else {}
    if kind == "message" and item["role"] in ("user", "assistant"):
        texts = [part["text"] for part in item["content"] if "text" in part]
        said = [text for text in texts if item["role"] == "assistant" or not re.match(_CODEX_UNTYPED, text)]
        yield key | {"role": item["role"], "text": "\n".join(said)}
    elif kind in ("function_call", "custom_tool_call"):
        text = item.get("arguments") or item.get("input") or ""
        tool = "__".join(filter(None, (item.get("namespace"), item["name"])))
        call = {"tool": tool, "call_id": item["call_id"], "paths": re.findall(_PATCHED, text)}
        yield key | call | {"role": "assistant", "text": text}
    elif kind in ("function_call_output", "custom_tool_call_output"):
        text = _text(item["output"])
        result = {"call_id": item["call_id"], "failed": bool(re.search(_EXIT_CODE, text[:200]))}
        yield key | result | {"role": "tool", "text": text}


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text") or f"[{part.get('type')}]" for part in content)
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
