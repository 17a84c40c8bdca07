"""Discord's gateway and REST API on loopback: as much of them as a bot uses, with their limits."""

import asyncio
import itertools
import json
import threading

from aiohttp import web

from tests.servers import free_port, wait_until

TOKEN = "made-up-token-of-a-test-bot"
BOT, GUILD = 900, 901
DIRECT = 77  # the one channel that is a direct chat

# Runs `cortex` with both of the library's addresses at the fake, and every other host out of reach.
LAUNCHER = """
import os, sys
import discord.gateway, discord.http, yarl

address = os.environ["FAKE_DISCORD"]
discord.http.Route.BASE = f"http://{address}/api"
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(f"ws://{address}/gateway")

def only_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        assert arguments[0] == "127.0.0.1", arguments
    if event == "socket.connect":
        assert arguments[1][0] == "127.0.0.1", arguments

sys.addaudithook(only_loopback)
from cortex_memory.agent import events
from cortex_memory.cli.main import main

events.QUESTION_SECONDS = float(os.environ.get("QUESTION_SECONDS", events.QUESTION_SECONDS))
main()
"""


def user(id):
    return {"id": str(id), "username": f"user{id}", "discriminator": "0", "avatar": None, "bot": id == BOT}


def reply(body, status=200):
    # discord.py takes nothing for JSON that has a charset in its type.
    return web.Response(body=json.dumps(body).encode(), status=status, content_type="application/json")


class FakeDiscord:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"
        self.messages = {}  # by id: what the bot posted, as it stands after its edits
        self.writes = []  # the body of every post and edit
        self.callbacks = {}  # by the interaction's id
        self.commands, self.greetings = [], []
        self._ids = itertools.count(1000)
        self._dispatched, self._socket = [], None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        app = web.Application()
        app.router.add_get("/gateway", self._gateway)
        app.router.add_get("/api/users/@me", self._me)
        app.router.add_get("/api/oauth2/applications/@me", self._application)
        app.router.add_put("/api/applications/{id}/commands", self._register)
        app.router.add_post("/api/channels/{channel}/messages", self._write)
        app.router.add_patch("/api/channels/{channel}/messages/{id}", self._write)
        app.router.add_post("/api/interactions/{id}/{token}/callback", self._callback)
        self._runner = web.AppRunner(app, shutdown_timeout=1)
        self._thread.start()
        self._do(self._runner.setup())
        self._do(web.TCPSite(self._runner, "127.0.0.1", int(self.address.split(":")[1])).start())
        return self

    def __exit__(self, *_):
        self._do(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    # What users do

    def say(self, author, channel, text, mention=True):
        content = f"<@{BOT}> {text}" if mention else text
        message = self._message(next(self._ids), channel, author) | {"content": content}
        message["mentions"] = [user(BOT)] if mention else []
        self._do(self._dispatch("MESSAGE_CREATE", message))

    def command(self, author, channel, name, argument=None):
        """Gives the bot's immediate response."""
        [listed] = [each for each in self.commands if each["name"] == name]
        options = [listed["options"][0] | {"value": argument}] if argument else []
        return self._interact(author, channel, 2, {"id": "1", "type": 1, "name": name, "options": options})

    def press(self, author, button):
        data = {"component_type": 2, "custom_id": button["custom_id"]}
        return self._interact(author, button["channel"], 3, data)

    def hang_up(self):
        socket, self._socket = self._socket, None
        self._do(socket.close(code=4000))

    # What they see

    def texts(self, channel):
        return [each["content"] for each in list(self.messages.values()) if each["channel"] == channel]

    def wait_for(self, channel, text):
        return wait_until(lambda: [each for each in self.texts(channel) if text in each], seconds=60)[-1]

    def buttons(self, label):
        found = []
        for message in list(self.messages.values()):
            for row in message.get("components") or []:
                found += [each | message for each in row["components"] if each["label"].startswith(label)]
        return found

    def button(self, label):
        return wait_until(lambda: [each for each in self.buttons(label) if each["label"] == label], 60)[-1]

    # The gateway

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 40_000}})
        async for frame in socket:
            said = json.loads(frame.data)
            if said["op"] == 1:
                await socket.send_json({"op": 11})
            elif said["op"] == 2:
                self._dispatched, self._socket = [], socket
                ready = {"user": user(BOT), "guilds": [], "session_id": "one"}
                await self._dispatch("READY", ready | {"resume_gateway_url": f"ws://{self.address}/gateway"})
                self.greetings.append("identify")
            elif said["op"] == 6:
                for missed in self._dispatched[said["d"]["seq"] :]:
                    await socket.send_json(missed)
                self._socket = socket
                await self._dispatch("RESUMED", {})
                self.greetings.append("resume")
        return socket

    async def _dispatch(self, name, data):
        self._dispatched.append({"op": 0, "t": name, "d": data, "s": len(self._dispatched) + 1})
        if self._socket is not None:
            await self._socket.send_json(self._dispatched[-1])

    def _interact(self, author, channel, type, data):
        id = next(self._ids)
        interaction = {"id": str(id), "application_id": str(BOT), "type": type, "token": "t", "version": 1}
        interaction |= {"data": data, "attachment_size_limit": 1, "guild_id": str(GUILD)}
        interaction["member"] = {"user": user(author), "roles": [], "flags": 0}
        interaction["channel"] = {"id": str(channel), "type": 0, "name": "work", "position": 0}
        self._do(self._dispatch("INTERACTION_CREATE", interaction))
        return wait_until(lambda: self.callbacks.get(id), seconds=60)

    # REST

    async def _me(self, request):
        if request.headers["Authorization"] != f"Bot {TOKEN}":
            return reply({"message": "401: Unauthorized", "code": 0}, 401)
        return reply(user(BOT))

    async def _application(self, _):
        about = {"id": str(BOT), "name": "Cortex", "description": "", "icon": None, "verify_key": ""}
        return reply(about | {"bot_public": False, "bot_require_code_grant": False, "owner": user(1)})

    async def _register(self, request):
        self.commands = await request.json()
        return reply([])

    async def _write(self, request):
        body, channel = await request.json(), int(request.match_info["channel"])
        if not body["content"].strip() or len(body["content"].encode("utf-16-le")) > 4000:
            return reply({"message": "Invalid Form Body", "code": 50035}, 400)
        id = int(request.match_info.get("id") or next(self._ids))
        self.writes.append(body)
        self.messages[id] = self.messages.get(id, {}) | body | {"channel": channel}
        return reply(self._message(id, channel, BOT) | {"content": body["content"]})

    async def _callback(self, request):
        id = int(request.match_info["id"])
        self.callbacks[id] = await request.json()
        return reply({"interaction": {"id": str(id), "type": 2}})

    def _message(self, id, channel, author):
        message = {"id": str(id), "channel_id": str(channel), "author": user(author), "type": 0}
        if channel != DIRECT:
            message["guild_id"] = str(GUILD)
        return message
