import io
import sys
from contextlib import suppress

from cortex_memory.cli.notes import record
from cortex_memory.cli.options import Project
from cortex_memory.cli.output import warn
from cortex_memory.client import facts, remembering
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.errors import CortexError
from cortex_memory.protocol.facts import Timeline
from cortex_memory.protocol.render import printable

GROUP = "Find"
HELP = """\
remember TEXT     record it
ask QUESTION      answer from what is recorded; any other line is a question too
timeline ENTITY   what has been true of it
quit              leave, as Ctrl-D does"""


def command(project: Project = None) -> None:
    """Remember and ask, one line at a time."""
    with suppress(ImportError):
        import readline  # noqa: F401 - gives `input` line editing and history

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="replace", newline=None)
    with Workspace.open(project=project) as workspace:
        prompt = f"{workspace.project}> " if sys.stdin.isatty() else ""
        if prompt:
            print(HELP)
        while True:
            try:
                line = input(prompt).removeprefix("\ufeff").strip()
                if line.lower() in ("quit", "exit"):
                    return
                _run(workspace, line)
            except CortexError as error:
                warn([str(error)])
            except KeyboardInterrupt:
                print()
            except EOFError:
                return


def _run(workspace: Workspace, line: str) -> None:
    if not line or line.startswith("#"):
        return
    word, *words = line.split(maxsplit=1)
    rest = "".join(words)
    match word.lower().rstrip(":"):
        case "help" | "?" if not rest:
            print(HELP)
        case "remember":
            record(workspace, False, **remembering.read(rest.removeprefix("that ")))
        case "timeline":
            print(facts.timeline_text(workspace.client.get("/timeline", Timeline, entity=rest)))
        case verb:
            print(printable(facts.answer_text(facts.ask(workspace.client, rest if verb == "ask" else line))))
