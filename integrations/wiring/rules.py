"""Keeping the block of pinned notes and rules in a file that agents read."""

from dataclasses import dataclass
from pathlib import Path

from cortex_memory.integrations.wiring import plan
from cortex_memory.integrations.wiring.edits import Edit
from cortex_memory.protocol.errors import Invalid
from cortex_memory.protocol.render import rules


@dataclass(frozen=True)
class RulesBlock(Edit):
    block: str

    def add(self, text: str) -> str:
        try:
            return rules.with_block(text, self.block)
        except Invalid as error:
            raise ValueError(str(error)) from None

    def remove(self, text: str) -> str:
        return text  # people asked for it by name, so `uninstall` leaves it


def write(site: plan.Site, file: Path, block: str) -> bool:
    """The rest of the file stays byte for byte. Gives whether anything changed."""
    planned = plan.install(site, [RulesBlock(file.absolute(), block)])
    planned.apply()
    for refusal in planned.refusals:
        raise Invalid(f"{file} was left alone: {refusal.reason}. Mend that, and run this again.")
    return bool(planned.changes)
