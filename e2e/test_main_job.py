"""Register a change, find it from another agent, react to it."""

import asyncio
import json
import os
import subprocess
from pathlib import Path

import redis

from e2e.harness import agents
from e2e.harness.model import Call
from tests.servers import free_port, is_listening, redis_server, wait_until
from tests.shims import http_client

WHY = "The gateway drops one call in two hundred"


def test_one_conversation_registers_a_second_finds_and_a_subscriber_hears(machine):
    repo = machine.repo()
    with redis_server() as server, redis.Redis.from_url(server.url) as db, db.pubsub() as subscriber:
        machine.cortex("init", repo.path, "--project", "shop", "--client", "claude", "--redis", server.url)
        repo.commit("Use Cortex")
        subscriber.subscribe("cortex:shop:changes")
        assert wait_until(subscriber.get_message)["type"] == "subscribe"

        steps = [
            Call("Write", file_path=str(repo.path / "src/retry.py"), content="ATTEMPTS = 3\n"),
            Call("Bash", command="git add src/retry.py"),
            Call("Bash", command="git commit -m 'Retry charges'"),
            Call("register_change", what="Retry failed charges", why=WHY),
        ]
        first = agents.claude(machine, repo.path, "Make charging more reliable", steps)
        assert "cortex-log" in first.sent
        assert repo.git("log", "-1", "--format=%s") == "Retry charges"

        def registered():
            message = subscriber.get_message()
            event = json.loads(message["data"]) if message else {}
            return event.get("what") == "Retry failed charges" and event

        event = wait_until(registered)
        assert (event["sha"], event["branch"], event["files"]) == (repo.head, "main", ["src/retry.py"])

    search = Call("search_knowledge", query="why are charges retried")
    second = agents.claude(machine, repo.path / "src", "Look around", [search])
    assert WHY in second.result_of(search)
    assert repo.git("status", "--porcelain") == ""


def test_the_shim_that_a_client_runs_starts_a_stopped_daemon(machine, wired):
    machine.cortex("stop")
    search = Call("search_knowledge", query="gateway")
    conversation = agents.claude(machine, wired.path, "Look around", [search])
    assert "Charge cards through the gateway" in conversation.result_of(search)


def test_ci_registers_with_plain_curl(machine, wired):
    token = Path(machine.settings["CORTEX_HOME"], "token").read_text().strip()
    change = {"repository": "shop", "sha": wired.head, "what": "Charge cards", "why": WHY}
    headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
    url = f"{machine.server}/v1/projects/shop/changes"
    reply = machine.run("curl", "-sS", "--fail-with-body", *headers, "-d", json.dumps(change), url)

    [hit] = json.loads(machine.cortex("search", "dropped calls", "--json", cwd=wired.path).stdout)["hits"]
    assert (hit["id"], hit["key"]) == (json.loads(reply.stdout)["id"], wired.head)


def test_the_sdk_client_reaches_the_http_shim_with_the_daemons_token(machine, wired):
    token, port = Path(machine.settings["CORTEX_HOME"], "token").read_text().strip(), free_port()
    env = machine.settings | {"PATH": os.environ["PATH"], "CORTEX_MCP_HTTP_PORT": str(port)}

    async def converse():
        async with http_client(f"http://127.0.0.1:{port}/mcp", token) as client:
            await client.call_tool("register_change", {"what": "Charge cards", "why": WHY})
            return await client.call_tool("search_knowledge", {"query": "dropped calls"})

    with subprocess.Popen([machine.program, "mcp", "--http"], cwd=wired.path, env=env) as shim:
        try:
            wait_until(lambda: is_listening(port) or shim.poll() is not None)
            assert WHY in asyncio.run(converse()).content[0].text
        finally:
            shim.terminate()
