"""The real command on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import sys
import threading

import pytest

from tests.agent.scripts import LONG_COMMAND, has_ended, long_command
from tests.servers import wait_until

TRACE = 'Traceback (most recent call last):\n  File "a.py", line 2\n\tone()\n\n/bin/sh: 1\nValueError: no'
READY = "\x1b[?2004h"  # the line editor asks the terminal to mark pastes
UP, ALT_ENTER, CTRL_C, CTRL_D = "\x1b[A", "\x1b\r", "\x03", "\x04"


class Screen:
    def __init__(self, folder):
        self._terminal, device = pty.openpty()
        self._unread = ""
        # It opens the device by name, which makes that its own terminal: Ctrl-C is then a signal.
        command = f"exec {sys.executable} -m cortex_memory.cli agent <>{os.ttyname(device)} >&0 2>&0"
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.process = subprocess.Popen(command, shell=True, cwd=folder, env=env, start_new_session=True)
        self._device = device
        self.expect(READY)

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def expect(self, text):
        """Read on to `text`."""

        def has_come():
            while select.select([self._terminal], [], [], 0)[0]:
                self._unread += os.read(self._terminal, 65536).decode(errors="replace")
            return text in self._unread

        wait_until(has_come, seconds=60)
        before, _, self._unread = self._unread.partition(text)
        return before

    def say(self, keys):
        """Type, and wait for the next prompt."""
        self.type(keys)
        return self.expect(READY)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)
        os.close(self._device)


@pytest.fixture
def screen(wired, script, repo):
    repo.commit("Start", {"src/payments.py": "FEE = 1\n"})
    screen = Screen(repo.path)
    yield screen
    screen.close()


def tasks(script):
    return [turn["content"] for turn in script.requests[-1]["messages"] if turn["role"] == "user"]


def test_a_paste_is_one_turn_and_a_slash_command_none(screen, script):
    assert "/compact" in screen.say("/help\r")
    assert "There is no command /nope" in screen.say("/nope\r")
    pasted = TRACE.replace("\n", "\r")
    screen.say(f"\x1b[200~{pasted}\x1b[201~\r")
    screen.say(f"{pasted}\r")  # from a terminal that does not mark pastes
    screen.say(f"one{ALT_ENTER}two\r")
    assert tasks(script) == [TRACE, TRACE, "one\ntwo"] and len(script.requests) == 3
    screen.type(CTRL_D)
    assert screen.process.wait() == 0


def test_ctrl_c_stops_a_reply_a_question_and_a_command_and_the_prompt_goes_on(screen, script, repo):
    seen = threading.Event()
    script.steps.append([{"content": "The first words"}, lambda: seen.wait(60)])
    screen.type("Talk\r")
    screen.expect("The first words")  # while the reply is still open
    assert "Stopped." in screen.say(CTRL_C)
    seen.set()

    script.steps.extend([LONG_COMMAND, LONG_COMMAND])
    screen.type("Ask\r")
    screen.expect("[N]o: ")
    assert "Stopped." in screen.say(CTRL_C)
    assert not (repo.path / "pid").exists()

    screen.type("Run\r")
    screen.expect("[N]o: ")
    screen.type("y\r")
    process = long_command(repo)
    assert "Stopped." in screen.say(CTRL_C)
    assert has_ended(process) and not (repo.path / "late").exists()
    assert "Done." in re.sub(r"\x1b\[[0-9;]*m", "", screen.say("Go on\r"))


def test_what_was_typed_ahead_approves_nothing(screen, script, repo):
    def type_ahead(_):
        screen.type("y\r")
        return "shell", {"command": "touch x"}

    script.steps.append(type_ahead)
    screen.type("Go\r")
    screen.expect("[N]o: ")
    screen.say("\r")
    assert "not allowed" in script.results[0]


def test_paths_are_completed_and_history_outlives_the_run_without_secrets(screen, script, repo):
    screen.type("API_KEY=a1B2c3D4e5f6G7h8 in @paym")
    screen.expect("src/payments.py")
    screen.type("\t")
    screen.expect("ts.py")
    screen.say(" now\r")
    assert "FEE = 1" in script.results[0]

    later = Screen(repo.path)
    later.type(UP)
    shown = later.expect("now")
    later.close()
    assert "@src/payments.py" in shown and "a1B2c3" not in shown
