"""The real agent clients, from npm, each held to one conversation with a scripted model.

They get the machine's throw-away home, none of our environment, a made-up key and no telemetry.
"""

import json
import subprocess
from dataclasses import dataclass

from filelock import FileLock

from e2e.harness.model import Model, text_of
from tests.servers import CACHE

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "copilot": "@github/copilot@1.0.102",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
    "axe": "axe-core@4",  # no agent: the web page's accessibility checks
}
KEY = "made-up-key"
CLAUDE_QUIET = dict.fromkeys(
    ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"], "1"
)


def program(name):
    """The client's command, installed into the shared cache on first use."""
    folder = CACHE / "clients" / f"{name}-{PACKAGES[name].rpartition('@')[2]}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "install.lock"):
        if not (folder / "package-lock.json").exists():
            install = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", PACKAGES[name]]
            subprocess.run(install, check=True)
    return folder / "node_modules" / ".bin" / name


@dataclass
class Conversation:
    requests: list  # the bodies that the model received, in order
    output: str

    @property
    def sent(self):
        """All the text of the last request: the conversation as the model saw it at the end."""
        return text_of(self.requests[-1])

    def result_of(self, call):
        """What the tool answered, without what hooks added elsewhere in the conversation."""
        return text_of(list(_results(self.requests[-1], call.id)))


def _results(value, call_id):
    if isinstance(value, dict):
        part = value.get("functionResponse", {})
        ids = [part.get("id"), value.get("tool_use_id"), value.get("tool_call_id")]
        if call_id in ids or ("output" in value and value.get("call_id") == call_id):
            yield value
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _results(inner, call_id)


def claude(machine, cwd, prompt, steps=(), flags=(), env=None, allowed=None):
    """Pass `flags=["--continue"]` to go on with the last conversation in that folder."""
    with Model(steps) as model:
        tools = ["mcp__cortex", "mcp__plugin_cortex_cortex", "Bash(git *)", "Read", "Edit", "Write"]
        command = [
            program("claude"),
            "-p",
            prompt,
            *flags,
            "--allowedTools",
            *(tools if allowed is None else allowed),
        ]
        ours = CLAUDE_QUIET | {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}
        # A script cannot ask again for a tool, and a busy machine loads the shim in over the usual 5 s.
        ours |= {"MCP_CONNECT_TIMEOUT_MS": "120000", "MCP_TIMEOUT": "120000"}
        return _converse(machine, model, command, cwd, ours | (env or {}))


def codex(machine, cwd, prompt, steps=(), flags=(), env=None, accepted=""):
    """In code mode, as most of its models are, so its steps are `Script`s. See `codex_acceptance`."""
    with Model(steps) as model:
        config = f"""
            model = "gpt-6.3-astra"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false }}
            [model_providers.scripted]
            name = "scripted"
            base_url = "{model.url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            [projects.{json.dumps(str(cwd))}]
            trust_level = "trusted"
        """
        machine.write(".codex/config.toml", config + accepted)
        command = [program("codex"), "exec", "--sandbox", "workspace-write", *flags, prompt]
        return _converse(machine, model, command, cwd, {"SCRIPTED_KEY": KEY} | (env or {}))


def codex_acceptance(machine, cwd):
    """The lines that Codex adds to its config when the user accepts the folder's hooks in /hooks."""
    codex(machine, cwd, "Hello")  # which trusts the folder
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(cwd)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [program("codex"), "app-server"]
    with subprocess.Popen(command, cwd=cwd, env=machine.environment(), **pipes) as server:
        for request in requests:
            print(json.dumps(request), file=server.stdin, flush=True)
            reply = next(line for line in map(json.loads, server.stdout) if line.get("id") == request["id"])
    hooks = reply["result"]["data"][0]["hooks"]
    return "".join(
        f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"' for hook in hooks
    )


def copilot(machine, cwd, prompt, steps=(), flags=(), env=None):
    machine.write(".copilot/config.json", json.dumps({"trustedFolders": [str(machine.top)]}))
    with Model(steps) as model:
        command = [program("copilot"), "-p", prompt, "--allow-all-tools", "--no-auto-update", *flags]
        ours = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1"}
        return _converse(machine, model, command, cwd, ours | {"COPILOT_MODEL": "scripted"} | (env or {}))


def gemini(machine, cwd, prompt, steps=(), flags=(), env=None):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    machine.write(".gemini/settings.json", json.dumps(settings))
    machine.write(".gemini/trustedFolders.json", json.dumps({str(cwd): "TRUST_FOLDER"}))
    with Model(steps) as model:
        tools = "mcp_cortex_*,replace,write_file,run_shell_command"
        command = [program("gemini"), "-m", "scripted", "-p", prompt, *flags, "--allowed-tools", tools]
        ours = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY}
        return _converse(machine, model, command, cwd, ours | (env or {}))


def opencode(machine, cwd, prompt, steps=(), flags=(), env=None):
    with Model(steps) as model:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": KEY},
            "models": {"scripted": {}},
        }
        config = {"provider": {"scripted": provider}, "enabled_providers": ["scripted"], "share": "disabled"}
        machine.write(".config/opencode/opencode.json", json.dumps(config))
        off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        ours = {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {"npm_config_offline": "true"}
        command = [program("opencode"), "run", "-m", "scripted/scripted", *flags, prompt]
        return _converse(machine, model, command, cwd, ours | (env or {}))


def _converse(machine, model, command, cwd, env):
    done = machine.run(*command, cwd=cwd, env=env)
    assert model.requests, f"The client never called the model:\n{done.stdout}{done.stderr}"
    assert not model.steps, f"The conversation ended early:\n{done.stdout}{done.stderr}"
    return Conversation(model.requests, done.stdout)
