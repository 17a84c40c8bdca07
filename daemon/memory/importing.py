"""JSON Lines into the write path. One bad line never stops the others."""

import asyncio
import json
from collections.abc import Sequence

from pydantic import ValidationError

from cortex_memory.daemon.memory.save import save_all
from cortex_memory.daemon.memory.write import writing
from cortex_memory.daemon.services import Services
from cortex_memory.protocol import limits
from cortex_memory.protocol.drafts import DRAFTS, AnyDraft
from cortex_memory.protocol.errors import CortexError, Invalid, TooLarge
from cortex_memory.protocol.memories import Imported, Refusal
from cortex_memory.protocol.wire import explain

BATCH = 250  # lines in a transaction: other writers get their turn in between


async def import_lines(services: Services, project: str, actor: str, body: bytes) -> Imported:
    if body.count(b"\n") > limits.IMPORT_LINES:
        raise TooLarge(f"The import is over the limit of {limits.IMPORT_LINES} lines. Send it in parts.")
    stripped = (line.strip() for line in body.removeprefix(b"\xef\xbb\xbf").split(b"\n"))
    lines = [(n, line) for n, line in enumerate(stripped, 1) if line and not line.startswith((b"#", b"//"))]
    result = Imported()
    for start in range(0, len(lines), BATCH):
        drafts = await asyncio.to_thread(_parse_all, lines[start : start + BATCH], result.refused)
        if not drafts:
            continue
        async with writing(services, project, actor) as write:
            outcomes = await save_all(write, list(drafts.values()))
        for number, outcome in zip(drafts, outcomes, strict=True):
            if isinstance(outcome, CortexError):
                result.refused.append(Refusal(line=number, reason=str(outcome)))
            else:
                result.stored += 1
    result.refused.sort(key=lambda refusal: refusal.line)
    return result


def _parse_all(lines: Sequence[tuple[int, bytes]], refused: list[Refusal]) -> dict[int, AnyDraft]:
    drafts = {}
    for number, line in lines:
        try:
            drafts[number] = _parse(line)
        except CortexError as error:
            refused.append(Refusal(line=number, reason=str(error)))
    return drafts


def _parse(line: bytes) -> AnyDraft:
    try:
        return DRAFTS.validate_python(json.loads(line))
    except ValidationError as error:
        raise Invalid(explain(error.errors())) from None
    except RecursionError:
        raise TooLarge(f"The JSON is nested past the limit of {limits.NESTING} levels. Flatten it.") from None
    except ValueError as error:
        raise Invalid(f"Not JSON in UTF-8 ({error}). Put one JSON object on each line.") from None
