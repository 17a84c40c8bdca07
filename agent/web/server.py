"""The page's routes. They pass the user's lines and answers to one agent, and its events back."""

import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI
from fastapi.staticfiles import StaticFiles

from cortex_memory.agent import conversation
from cortex_memory.agent.background import Background
from cortex_memory.agent.events import Choice, Event, replay
from cortex_memory.agent.loop import Options
from cortex_memory.agent.web.gate import Gate
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Conflict, Invalid, Unavailable
from cortex_memory.protocol.redaction import storable
from cortex_memory.protocol.render.text import visible

Json = dict[str, Any]
Text = Annotated[str, Body(embed=True)]


def serve(
    workspace: Workspace, options: Options, session: str | None, look: Path, port: int, opens_link: bool
) -> None:
    """`look` is the folder of the style sheet and the icon."""
    workspace.client.sessions(limit=1)  # starts the daemon, or says here why the page would not work
    background = Background(workspace, options)
    background.agent.open(session)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on port {port} ({error.strerror}). Choose another --port."
        ) from None
    gate = Gate(listener.getsockname()[1])
    link = gate.new_link()
    print("The link works once, within five minutes. Ctrl-C ends the agent.", file=sys.stderr)
    if opens_link:  # a browser in the terminal would not return before it has the page
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    config = uvicorn.Config(_app(background, gate, look), log_level="warning", ws="none")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        background.close()


class _Log:
    """The events of the open conversation, numbered, so that each tab can ask for those that it lacks."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._events: list[Json] = []
        self._first = 0
        self._lock = threading.Lock()

    def since(self, number: int) -> Json:
        with self._lock:
            for event in self._background.take_events():
                if event.kind == "opened":
                    self._first += len(self._events)
                    self._events = []
                self._events.append(_as_json(event))
            events = self._events[max(number - self._first, 0) :]
            return {"events": events, "next": self._first + len(self._events)}


def _app(background: Background, gate: Gate, look: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(gate)
    agent, log = background.agent, _Log(background)
    client = agent.workspace.client

    @app.post("/sign-in")
    async def sign_in(code: Text) -> Json:
        return {"token": gate.sign_in(code)}

    @app.get("/api/live")
    def live(since: int = 0) -> Json:
        # Read before the events, so that a page which hears "not busy" has all of them.
        is_busy, question = background.is_busy, background.question
        state = {
            "project": client.project,
            "model": agent.model.name,
            "only_plans": agent.options.only_plans,
            "session": agent.conversation.id,
            "is_busy": is_busy,
            "question": None,
        }
        if question:
            shown = ("id", "title", "detail", "is_diff")
            state["question"] = {name: getattr(question, name) for name in shown}
        return state | log.since(since)

    @app.get("/api/conversations")
    def conversations() -> list[Json]:
        sessions = conversation.listed(client, limit=100)
        return [session.model_dump(include={"id", "title", "updated_at"}) for session in sessions]

    @app.get("/api/conversations/{session}")
    def stored(session: str) -> list[Json]:
        return [_as_json(event) for event in replay(list(client.messages(session)))]

    @app.post("/api/say")
    def say(text: Text, session: Text) -> None:
        if not text.strip():
            raise Invalid("The message is empty. Write a task, or /help.")
        background.say(text.strip(), session)

    @app.post("/api/answer")
    def answer(question: Text, choice: Annotated[Choice, Body()]) -> None:
        if not background.answer(question, choice):
            raise Conflict("That question is closed: it was answered, or it expired.")

    @app.post("/api/stop")
    def stop() -> None:
        agent.stop.set()

    app.mount("/look", StaticFiles(directory=look))
    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    return app


def _as_json(event: Event) -> Json:
    history = [_as_json(earlier) for earlier in event.history]
    return {"kind": event.kind, "text": visible(storable(event.text)), "history": history}
