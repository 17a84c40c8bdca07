"""The tools that reach Cortex, and what a conversation starts from."""

from cortex_memory.agent.conversation import AGENT
from cortex_memory.agent.desk import Desk
from cortex_memory.client import operations
from cortex_memory.client.workspace import Workspace
from cortex_memory.protocol.limits import clip
from cortex_memory.protocol.render import answers, upkeep
from cortex_memory.protocol.render.text import fenced, one_line, printable


def search(desk: Desk, query: str) -> str:
    """Search the project's memory: reasons for past changes, decisions, notes and conversations."""
    return printable(answers.search(operations.search(desk.workspace, query, limit=5), snippets_bytes=700))


def recall(desk: Desk, ref: str, page: int = 1) -> str:
    """Read a memory (by id, sha or note's name), or the exact messages of a citation (@session/ID#m4-9)."""
    text = printable(operations.recall(desk.workspace, ref).text)
    return answers.paged(text, page, desk.conversation.shown_bytes - 100)


def note(desk: Desk, name: str, text: str) -> str:
    """Keep something for later conversations under a short name. The same name replaces it."""
    name = name.replace("/", "-")
    words = {"title": one_line(text, 100), "body": text}
    done = operations.remember(
        desk.workspace, "knowledge", key=name, agent=AGENT, session=desk.conversation.id, **words
    )
    masked = upkeep.masked(done.memory.masked) if done.memory else []
    return " ".join([f"Noted as {name}.", *masked])


def study(desk: Desk, question: str) -> str:
    """Have a helper read the code and the memory for you, and return a short, cited answer."""
    return desk.study(question)


def opening(workspace: Workspace, window: int) -> str:
    """The project's briefing, and an index of its notes."""
    briefing = operations.brief(workspace, budget=window // 16)
    index = ""
    page = workspace.client.memories(kind=["knowledge"], limit=100)
    for memory in page.memories:
        if memory.origin != "import":
            index += f"- {memory.key}: {one_line(memory.title, 70)}\n"
    whole_lines = clip(index, window // 8, "").rpartition("\n")[0]
    text = briefing.text
    if whole_lines:
        text += f"\n\n## Notes (recall one by its name)\n{whole_lines}"
        if page.next or len(whole_lines) < len(index) - 1:
            text += "\nSearch finds older ones."
    return f"\n\n{fenced(text.strip())}" if text else ""
