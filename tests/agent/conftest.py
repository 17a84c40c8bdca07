from dataclasses import replace

import pytest

from cortex_memory.agent.loop import Agent, Caps, Options
from cortex_memory.client.workspace import Workspace
from tests.agent.scripts import scripted


class User:
    """A front end. It gives `answers` in order, and then says yes. None leaves a question open."""

    def __init__(self):
        self.events, self.questions, self.answers = [], [], []

    def show(self, event):
        self.events.append(event)

    def ask(self, question):
        self.questions.append(question)
        if answer := self.answers.pop(0) if self.answers else "yes":
            question.close(answer)

    def saw(self, kind):
        return [event.text for event in self.events if event.kind == kind]


@pytest.fixture
def script(monkeypatch):
    with scripted() as server:
        monkeypatch.setenv("CORTEX_LLM_URL", server.url)
        yield server


@pytest.fixture
def user():
    return User()


@pytest.fixture
def new_agent(script, cortex, repo, user):
    """Makes an agent in this process. Keywords replace its options."""
    repo.commit("Start", {"a.py": "def one():\n    return 1\n", "b.py": "B = 1\n"})
    options = Options(script.url, "scripted", window=8000, caps=Caps(steps=20, tokens=10**6))
    return lambda **changes: Agent(Workspace(repo.path, repo.path, cortex), replace(options, **changes), user)


@pytest.fixture
def agent(new_agent):
    return new_agent()
