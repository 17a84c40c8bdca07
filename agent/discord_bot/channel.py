"""One channel, thread or direct chat, and the conversation that belongs to it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import discord
from pydantic import BaseModel

from cortex_memory.agent import commands
from cortex_memory.agent.background import Background
from cortex_memory.agent.discord_bot import wording
from cortex_memory.agent.events import Event, Question
from cortex_memory.home.folders import write_private
from cortex_memory.protocol.errors import NotFound
from cortex_memory.protocol.redaction import MASK, clean
from cortex_memory.protocol.render.text import visible

log = logging.getLogger(__name__)

EDIT_SECONDS = 1.5  # Discord allows a channel about five edits in five seconds
_QUESTION_MESSAGES = 4
_OUTCOMES = {
    "yes": "Allowed.",
    "always": "Allowed, also from now on.",
    "no": "Refused.",
    "expired": "Expired, so it was not done.",
    "stopped": "Stopped, so it was not done.",
}
_RESTARTED = "The bot was restarted, which ended this turn. Say 'go on' to continue."


class Saved(BaseModel):
    """What outlives a restart."""

    session: str | None = None
    with_buttons: list[int] = []  # the ids of messages whose buttons are live


class Channel:
    def __init__(self, place: discord.PartialMessageable, background: Background, file: Path) -> None:
        self.background = background
        self._place, self._file = place, file
        self._saved = Saved()
        self._reporting = asyncio.Lock()
        try:
            self._saved = Saved.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            pass
        except ValueError:
            log.warning("%s is damaged, so its channel starts a new conversation.", file)

    async def tidy(self) -> None:
        """After a restart: the buttons of a turn that it cut short do nothing any more."""
        for id in list(self._saved.with_buttons):
            await self._finish(self._place.get_partial_message(id), _RESTARTED)

    async def close(self) -> None:
        """Stop the turn, and give its last messages a moment to go out."""
        await asyncio.to_thread(self.background.close)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._reporting.acquire(), 5)

    async def say(self, line: str) -> None:
        """Raises `Conflict` if the agent is still working."""
        background = self.background
        if background.is_busy:
            background.interrupt(line)
            return
        async with self._reporting:  # the last turn's answer may still be on its way
            try:
                await asyncio.to_thread(background.say, line, self._saved.session)
            except NotFound:  # the conversation was purged, or nothing was ever said in it
                await asyncio.to_thread(background.say, line)
            self._save()
            await self._report(has_status=not commands.is_command(line))
            self._save()

    async def _report(self, has_status: bool) -> None:
        """Keep one status message up to date, put each question, and send the answer."""
        background = self.background
        events: list[Event] = []
        shown, edited_at = "Working…", time.monotonic()
        status = await self._send_buttons(shown, _buttons(stop="Stop")) if has_status else None
        while background.is_busy:
            events += background.take_events()
            text = wording.status("Working…", events)
            is_due = background.question or time.monotonic() - edited_at > EDIT_SECONDS
            if status and text != shown and is_due:
                async with _undelivered_is_logged():
                    await status.edit(content=self._safe(text))
                shown, edited_at = text, time.monotonic()
            elif question := background.question:
                await self._ask(question)
            else:
                await asyncio.sleep(0.1)
        events += background.take_events()
        if status:
            heading = "Stopped." if background.agent.stop.is_set() else "Finished."
            await self._finish(status, self._safe(wording.status(heading, events)))
        await self.send(wording.outcome(events))

    async def _ask(self, question: Question) -> None:
        detail = self._safe(question.detail)
        title = discord.utils.escape_markdown(self._safe(question.title))
        if detail != question.detail:
            title += " **A part of it looks like a secret and is masked, so you cannot see all of it.**"
        *earlier, last = wording.split(
            f"{title}\n{wording.block(detail, 'diff' if question.is_diff else '')}"
        )
        if len(earlier) >= _QUESTION_MESSAGES:
            question.close("no")
            await self.send("Refused: what the agent wants to run or edit is too long to check here.")
            return
        labels = {"yes": "Allow", "always": "Always allow this", "no": "Refuse"}
        message = None
        async with _undelivered_is_logged():
            for part in earlier:
                await self._place.send(part, suppress_embeds=True)
            message = await self._send_buttons(last, _buttons(question.id, **labels))
        if not message:  # nobody has seen all of it
            question.close("no")
            return
        while not question.outcome:
            await asyncio.sleep(0.1)
        await self._finish(message, last, _OUTCOMES[question.outcome])

    async def send(self, text: str) -> None:
        # Without embeds: Discord would fetch any address that the model writes.
        for part in wording.split(self._safe(text)):
            async with _undelivered_is_logged():
                await self._place.send(part, suppress_embeds=True)

    async def _send_buttons(self, text: str, buttons: discord.ui.View) -> discord.PartialMessage | None:
        """Gives a partial message, because an edit of the whole one would turn its embeds back on."""
        async with _undelivered_is_logged():
            message = await self._place.send(text, view=buttons, suppress_embeds=True)
            self._saved.with_buttons.append(message.id)
            self._save()
            return self._place.get_partial_message(message.id)
        return None

    async def _finish(self, message: discord.PartialMessage, text: str, outcome: str = "") -> None:
        """Take its buttons away. One that is greyed out may tell what became of it."""
        view = None
        if outcome:
            view = discord.ui.View().add_item(discord.ui.Button(label=outcome, disabled=True))
            view.stop()
        async with _undelivered_is_logged():
            await message.edit(content=text, view=view)
        self._saved.with_buttons.remove(message.id)
        write_private(self._file, self._saved.model_dump_json())

    def _save(self) -> None:
        self._saved.session = self.background.agent.conversation.id
        write_private(self._file, self._saved.model_dump_json())

    def _safe(self, text: str) -> str:
        """Without secrets. Cortex's own are known, so they are masked whatever they look like."""
        settings = self.background.agent.workspace.client.settings
        text = visible(text)
        for secret in (settings.discord_token, settings.token, settings.llm_key):
            if secret and len(secret) > 8:  # a local server's key is often a word such as `ollama`
                text = text.replace(secret.strip(), MASK)
        return clean(text)


def _buttons(subject: str = "", **labels: str) -> discord.ui.View:
    """Each one's id is `NAME:SUBJECT`."""
    view = discord.ui.View()
    for name, label in labels.items():
        style = discord.ButtonStyle.primary if name == "yes" else discord.ButtonStyle.secondary
        view.add_item(discord.ui.Button(label=label, style=style, custom_id=f"{name}:{subject}"))
    view.stop()  # the bot hears every press itself, also of a button from before a restart
    return view


@asynccontextmanager
async def _undelivered_is_logged() -> AsyncIterator[None]:
    """A deleted message or a lost connection must not leave a turn running with nobody watching it."""
    try:
        yield
    except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
        log.warning("Discord did not take a message: %s", error)
