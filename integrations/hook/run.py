"""Runs one hook under a deadline. Whatever happens, the agent's conversation goes on."""

import importlib
import json
import os
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from cortex_memory.integrations.hook.core import Hook

SECONDS = 1.5
# Each is a module here, with `open_hook`, `handle` and `reply`. The first is the default.
CLIENTS = ("claude",)


class _Attempt(threading.Thread):
    """A thread can be walked away from, whether it waits for stdin, a name lookup or a trickling reply."""

    hook: Hook | None = None
    failure = "no answer in time"

    def run(self) -> None:
        try:
            self._answer()
            self.failure = ""
        except Exception as error:
            self.failure = f"{type(error).__name__}: {error}"

    def _answer(self) -> None:
        name = next((word for word in sys.argv[2:] if word in CLIENTS), CLIENTS[0])
        self.client = importlib.import_module(f"cortex_memory.integrations.hook.{name}")
        with open(0, encoding="utf-8-sig", errors="replace", closefd=False) as stdin:
            self.event = json.load(stdin)
        self.hook = self.client.open_hook(self.event)
        if self.hook and not self.hook.is_paused():
            self.client.handle(self.hook, self.event)

    def output(self) -> Any:
        if self.failure:
            print(f"cortex hook: {ascii(self.failure)[1:-1]}", file=sys.stderr, flush=True)
        return self.hook and self.client.reply(self.hook, self.event, self.hook.warning(self.failure))


def run() -> NoReturn:
    try:
        seconds = SECONDS
        with suppress(KeyError, ValueError):
            seconds = float(os.environ["CORTEX_HOOK_SECONDS"])
        attempt = _Attempt(daemon=True)
        attempt.start()
        attempt.join(seconds)
        if output := attempt.output():
            print(json.dumps(output), flush=True)  # ASCII, whatever the pipe's encoding
        if git := sys.modules.get("cortex_memory.client.git.runner"):
            git.stop_running()
    finally:
        os._exit(0)  # any other status shows an error, and 2 blocks the user's prompt
