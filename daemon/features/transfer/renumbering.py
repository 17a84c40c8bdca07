"""Two projects may each hold a part of one conversation, as after a rename, both numbered from 1.

In a merge the incoming messages go after those that are there, and their citations follow them.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

from cortex_memory.daemon.features.transfer.exporting import Row
from cortex_memory.daemon.postgres.pool import Db
from cortex_memory.daemon.postgres.queries import load_queries
from cortex_memory.daemon.text.scrubbing import everywhere
from cortex_memory.protocol.conversations import Citation
from cortex_memory.protocol.memories import Memory
from cortex_memory.protocol.traces import MARK

SQL = load_queries(__name__)


@dataclass
class Renumbering:
    # By conversation, the new number of each incoming message, in their old order.
    numbers: defaultdict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    known: set[tuple[str, int]] = field(default_factory=set)  # those that are there already
    rekeyed: set[tuple[str, int]] = field(default_factory=set)  # those whose key another message has

    @property
    def moved(self) -> int:
        return sum(old != new for numbers in self.numbers.values() for old, new in numbers.items())

    def apply(self, item: Memory | Row) -> Memory | Row | None:
        """The item as it is to be stored. None if it is there already."""
        if not self.numbers:
            return item
        if isinstance(item, Memory):
            return item.model_copy(update=everywhere(vars(item), self._recited))
        values = everywhere(item.values, self._recited)
        if item.record == "session" and (numbers := self.numbers.get(values["id"])):
            values["messages"] = max(numbers.values())
            values["open_from"] = numbers.get(values["open_from"], values["messages"])
        if item.record == "message" and (numbers := self.numbers.get(values["session_id"])):
            place = (values["session_id"], values["n"])
            if place in self.known:
                return None
            values["n"] = numbers[values["n"]]
            if place in self.rekeyed:
                values["key"] += f"#{values['n']}"
        return Row(item.record, values)

    def _recited(self, text: str) -> str:
        return Citation.replace_all(text, self._moved)

    def _moved(self, cited: Citation) -> Citation:
        numbers = self.numbers.get(cited.session, {})
        highest = next(reversed(numbers), 0)  # not their count: an import in part leaves gaps
        new = [numbers[n] for n in range(cited.first, min(cited.last, highest) + 1) if n in numbers]
        return replace(cited, first=min(new), last=max(new)) if new else cited


async def plan(db: Db, source_id: int, target_id: int) -> Renumbering:
    found, last = Renumbering(), dict[str, int]()
    for session, n, count, twin, is_same in await db.fetch(SQL["incoming"], source_id, target_id, MARK):
        if is_same:
            found.numbers[session][n] = twin
            found.known.add((session, n))
            continue
        found.numbers[session][n] = last[session] = last.get(session, count) + 1
        if twin:
            found.rekeyed.add((session, n))
    return found
