import asyncio
import socket
import subprocess

import httpx
import pytest

from tests.daemons import TOKEN
from tests.servers import free_port, is_listening, wait_until
from tests.shims import COMMAND, http_client

BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def url(wired, repo):
    port = free_port()
    with subprocess.Popen([*COMMAND, "--http", "--port", str(port)], cwd=repo.path) as process:
        wait_until(lambda: is_listening(port) or process.poll() is not None)
        yield f"http://127.0.0.1:{port}/mcp"
        process.terminate()


def test_the_sdk_client_registers_and_finds_but_stays_in_the_repository(url, repo, tmp_path):
    sha = repo.commit("Retry", {"pay.py": "1\n"})
    (repo.path / "way-out").symlink_to(tmp_path)

    async def converse():
        async with http_client(url, TOKEN) as client:
            await client.call_tool("register_change", {"what": "Retry", "why": "The gateway drops calls"})
            found = await client.call_tool("search_knowledge", {"query": "gateway"})
            assert sha[:10] in found.content[0].text
            for cwd in ("..", str(tmp_path), "way-out"):
                refused = await client.call_tool("get_recent_changes", {"cwd": cwd})
                assert refused.is_error and "inside the repository" in refused.content[0].text

    asyncio.run(converse())


def test_strangers_are_refused(url):
    def status(headers):
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        accept = {"Accept": "application/json, text/event-stream"}
        return httpx.post(url, json=ping, headers=accept | headers, trust_env=False, timeout=60).status_code

    assert status(BEARER) == 200
    assert status({}) == status({"Authorization": "Bearer wrong"}) == 401
    assert status(BEARER | {"Origin": "https://other.example"}) == 403
    assert status(BEARER | {"Host": "other.example"}) == 421


def test_it_listens_on_an_ipv6_address(wired, repo):
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
            port = probe.getsockname()[1]
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    command = [*COMMAND, "--http", "--host", "::1", "--port", str(port)]
    with subprocess.Popen(command, cwd=repo.path, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert (url, httpx.post(url, trust_env=False, timeout=60).status_code) == (
                f"http://[::1]:{port}/mcp",
                401,
            )
        finally:
            process.terminate()
