"""What comes from Discord: messages, slash commands and presses of buttons. Each is checked for its user."""

import asyncio
import logging
import re
import signal
import sys
from collections.abc import Collection
from typing import Any

import aiohttp
import discord

from cortex_memory.agent.approvals import own_folder
from cortex_memory.agent.background import Background
from cortex_memory.agent.commands import COMMANDS
from cortex_memory.agent.discord_bot.channel import Channel
from cortex_memory.agent.events import Choice
from cortex_memory.agent.loop import Options
from cortex_memory.client.workspace import Workspace
from cortex_memory.home.settings import Settings
from cortex_memory.protocol.errors import CortexError, Invalid, Unauthorized, Unavailable
from cortex_memory.protocol.render.text import counted

_NOT_LISTED = "You are not on this bot's list of users."
_CHOICES: dict[str, Choice] = {"yes": "yes", "always": "always", "no": "no"}


def serve(workspace: Workspace, options: Options) -> None:
    settings = workspace.client.settings
    users = _listed_users(settings)
    if not settings.discord_token:
        raise Invalid("There is no bot token. Set CORTEX_DISCORD_TOKEN.")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # the bot has no voice
    try:
        asyncio.run(_run(Bot(workspace, options, users), settings.discord_token))
    except discord.LoginFailure:
        raise Unauthorized("Discord refused the token. Check CORTEX_DISCORD_TOKEN.") from None
    except (discord.DiscordException, aiohttp.ClientError, OSError) as error:
        raise Unavailable(f"No connection to Discord ({error}). Check the network, and try again.") from None


def _listed_users(settings: Settings) -> set[int]:
    given = settings.discord_users
    text = " ".join(map(str, given)) if isinstance(given, list) else str(given)
    ids = text.replace(",", " ").split()
    if not ids or not all(re.fullmatch(r"[0-9]{1,20}", id) for id in ids):
        raise Invalid(
            "Whoever the bot obeys can run commands on this machine. Set CORTEX_DISCORD_USERS to their "
            "numeric user ids, between commas: in Discord's developer mode, right-click a user to copy it."
        )
    return set(map(int, ids))


async def _run(bot: "Bot", token: str) -> None:
    ended = asyncio.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(ending, ended.set)
    async with bot:
        running = asyncio.create_task(bot.start(token))
        running.add_done_callback(lambda _: ended.set())
        try:
            await ended.wait()
        finally:
            for channel in list(bot.channels.values()):
                await channel.close()
        if not running.done():
            running.cancel()
        elif isinstance(running.exception(), AttributeError) and not bot.ws:
            # That is how discord.py fails if its very first connection does.
            raise Unavailable("Discord's gateway does not answer. Try again later.")
        else:
            running.result()


class Bot(discord.Client):
    def __init__(self, workspace: Workspace, options: Options, users: Collection[int]) -> None:
        # It asks for no privileged intent, so Discord gives it the text of mentions and direct messages only.
        intents = discord.Intents(guilds=True, messages=True)
        super().__init__(intents=intents, allowed_mentions=discord.AllowedMentions.none())
        self.workspace, self.options, self.listed = workspace, options, users
        self.channels: dict[int, Channel] = {}
        self._folder = own_folder(workspace) / "discord"

    def channel(self, id: int) -> Channel:
        if id not in self.channels:
            background = Background(self.workspace, self.options)
            place = self.get_partial_messageable(id)
            self.channels[id] = Channel(place, background, self._folder / f"{id}.json")
        return self.channels[id]

    async def setup_hook(self) -> None:
        assert self.application_id
        await self.http.bulk_upsert_global_commands(self.application_id, _slash_commands())
        for file in self._folder.glob("[0-9]*.json"):
            await self.channel(int(file.stem)).tidy()

    async def on_ready(self) -> None:
        users = counted(len(self.listed), "user")
        print(f"Connected as {self.user}, for {users}. Mention it, or write to it directly.", file=sys.stderr)

    async def on_message(self, message: discord.Message) -> None:
        assert self.user
        if message.author.id not in self.listed or message.author.bot or message.is_system():
            return
        is_mentioned = any(user.id == self.user.id for user in message.mentions)
        if not is_mentioned and not isinstance(message.channel, discord.DMChannel):
            return
        line = re.sub(rf"<@!?{self.user.id}>", "", message.content).strip()
        if message.attachments:
            await self.channel(message.channel.id).send("Attachments are not read. Name a file as @path.")
        else:
            await self._say(message.channel.id, line or "/help")

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        data: dict[str, Any] = dict(interaction.data or {})
        if interaction.user.id not in self.listed or not interaction.channel_id:
            await interaction.response.send_message(_NOT_LISTED, ephemeral=True)
        elif interaction.type is discord.InteractionType.component:
            await self._pressed(interaction, self.channel(interaction.channel_id), data["custom_id"])
        elif interaction.type is discord.InteractionType.application_command:
            arguments = [str(option["value"]) for option in data.get("options", [])]
            await interaction.response.send_message(f"/{data['name']}", ephemeral=True)
            await self._say(interaction.channel_id, " ".join([f"/{data['name']}", *arguments]))

    async def _say(self, channel_id: int, line: str) -> None:
        channel = self.channel(channel_id)
        try:
            await channel.say(line)
        except CortexError as error:
            await channel.send(str(error))

    async def _pressed(self, interaction: discord.Interaction, channel: Channel, button: str) -> None:
        name, _, question_id = button.partition(":")
        background = channel.background
        if name == "stop" and background.is_busy:
            background.agent.stop.set()
            await interaction.response.defer()
        elif name in _CHOICES and background.answer(question_id, _CHOICES[name]):
            await interaction.response.defer()
        else:
            await interaction.response.send_message("This button has expired.", ephemeral=True)


def _slash_commands() -> list[dict[str, Any]]:
    """The agent's commands, as Discord lists them."""
    described = []
    for name, command in COMMANDS.items():
        options = []
        if command.argument:
            argument = command.argument.strip("[]").lower()
            text = discord.AppCommandOptionType.string.value
            options.append({"name": argument, "description": command.about, "type": text, "required": False})
        described.append({"name": name, "description": command.about, "options": options})
    return described
