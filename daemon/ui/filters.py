"""The filters above a list, read as they were meant. The page says how it read them."""

from dataclasses import dataclass

from cortex_memory.daemon.features import browsing
from cortex_memory.daemon.ui.pages import Visit
from cortex_memory.protocol import limits
from cortex_memory.protocol.memories import MAIN_BRANCHES


@dataclass(frozen=True)
class Filters:
    known: dict[str, list[str]]  # by field, what to offer as one types
    guesses: dict[str, browsing.Guess]  # by field, for those that are filled in

    def value(self, name: str) -> str | None:
        return self.guesses[name].value if name in self.guesses else None


async def read_filters(visit: Visit) -> Filters:
    db, project_id = visit.reader.db, visit.reader.project.id
    known = await browsing.writers(db, project_id)
    guesses: dict[str, browsing.Guess] = {}
    for name in ("under", "branch", "agent"):
        if not (typed := visit.asked.get(name, "").strip()):
            continue
        limits.require_within(limits.size(typed), limits.NAME_BYTES, "A filter", "Shorten it.")
        if name == "under":
            guesses[name] = (await browsing.KnownPaths.load(db, project_id)).guess(typed)
        elif name == "branch" and typed.lower() in MAIN_BRANCHES and typed not in known[name]:
            guesses[name] = browsing.Guess(typed, typed.lower())  # imported history does not name it
        else:
            guesses[name] = browsing.guess_name(typed, known[name])
    return Filters(known, guesses)
