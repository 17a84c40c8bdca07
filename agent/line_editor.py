"""The terminal's prompt: several lines, history, and completion of commands and `@paths`."""

import select
import sys
from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from cortex_memory.agent.approvals import own_folder
from cortex_memory.agent.commands import COMMANDS, is_command
from cortex_memory.client.git.runner import ask
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.redaction import clean

_MOST_COMPLETIONS = 50


def line_editor(workspace: Workspace) -> PromptSession[str]:
    history = own_folder(workspace) / "history"
    history.parent.mkdir(parents=True, exist_ok=True)
    history.touch(0o600)
    completer = _Completer(workspace.require_root())
    keys = KeyBindings()
    keys.add("enter", filter=~is_searching)(_enter)
    keys.add("tab", filter=_is_pasting)(lambda event: event.current_buffer.insert_text("\t"))
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    session = PromptSession[str](
        "> ",
        multiline=True,
        prompt_continuation="  ",
        history=_History(history),
        completer=completer,
        key_bindings=keys,
        reserve_space_for_menu=5,
    )
    session.app.on_reset += lambda _: completer.forget_files()  # a turn may have made new ones
    return session


def _enter(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if _is_pasting():
        buffer.insert_text("\n")
    elif buffer.document.char_before_cursor == "\\":
        buffer.delete_before_cursor()
        buffer.insert_text("\n")
    elif buffer.complete_state and buffer.complete_state.current_completion and not is_command(buffer.text):
        buffer.insert_text(" ")  # takes the chosen path, and the task goes on
    else:
        buffer.validate_and_handle()


@Condition
def _is_pasting() -> bool:
    """Not every terminal marks a paste. But nobody types the next key within the same instant."""
    app = get_app()
    if is_command(app.current_buffer.text):
        return False
    if any(press.key != Keys.CPRResponse for press in app.key_processor.input_queue):
        return True
    return bool(select.select([sys.stdin], [], [], 0.01)[0])


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(clean(string))


class _Completer(Completer):
    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: list[str] | None = None

    def forget_files(self) -> None:
        self._files = None

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("/") and word == document.text:
            for name, command in COMMANDS.items():
                if name.startswith(word[1:]):
                    yield Completion(f"/{name}", -len(word), display_meta=command.about)
        elif word.startswith("@"):
            for path in self._matching(word[1:].strip('"').lower()):
                mention = f'@"{path}"' if " " in path else f"@{path}"
                yield Completion(mention, -len(word), display=path)

    def _matching(self, typed: str) -> list[str]:
        """The paths that hold what was typed: first those that start so, then the shortest."""
        if self._files is None:
            listing = ask(self._root, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
            self._files = [path for path in listing.split("\0")[:-1] if path.isprintable()]
        found = [path for path in self._files if typed in path.lower()]
        found.sort(key=lambda path: (not path.lower().startswith(typed), len(path)))
        return found[:_MOST_COMPLETIONS]
