"""An agent that works on a thread of its own, for the front ends that must keep listening meanwhile."""

import logging
import queue
import threading

from cortex_memory.agent import commands
from cortex_memory.agent.events import Choice, Event, Question
from cortex_memory.agent.loop import Agent, Options
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import Conflict
from cortex_memory.protocol.redaction import clean

log = logging.getLogger(__name__)


class Background:
    """A front end says a line, then looks at `take_events`, `question` and `is_busy` until it is done."""

    def __init__(self, workspace: Workspace, options: Options) -> None:
        self.agent = Agent(workspace, options, self)
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._question: Question | None = None
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    # For the loop

    def show(self, event: Event) -> None:
        self._events.put(event)

    def ask(self, question: Question) -> None:
        self._question = question

    # For the front end

    @property
    def is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    @property
    def question(self) -> Question | None:
        """The one that waits for an answer."""
        question = self._question
        return question if question and not question.outcome else None

    def take_events(self) -> list[Event]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def answer(self, question_id: str, choice: Choice) -> bool:
        """False if that question is closed. A late click must never approve the next one."""
        question = self.question
        return question is not None and question.id == question_id and question.close(choice)

    def interrupt(self, line: str) -> None:
        """What becomes of a line while a turn runs."""
        if line.strip().lower() != "/stop":
            raise Conflict("The agent is still working. Wait for it, or stop it.")
        self.agent.stop.set()

    def say(self, line: str, session: str | None = None) -> None:
        """Start on the line, in the conversation `session` if that is given."""
        with self._starting:
            if self.is_busy:
                self.interrupt(line)
                return
            if session and session != self.agent.conversation.id:
                self.agent.open(session)
            self.agent.stop.clear()
            self.show(Event("task", clean(line)))
            self._thread = threading.Thread(target=self._respond, args=[line], daemon=True)
            self._thread.start()

    def close(self) -> None:
        """Leave no command running."""
        self.agent.stop.set()
        if self._thread:
            self._thread.join(10)

    def _respond(self, line: str) -> None:
        try:
            commands.respond(self.agent, line)
        except Exception:  # on this thread it would end the turn without a word to the user
            log.exception("The turn failed")
            self.show(Event("warning", "The turn failed. The terminal of `cortex agent` has the details."))
