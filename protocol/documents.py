"""How a client and the daemon keep memories in step with a repository's documents."""

from pydantic import Field

from cortex_memory.protocol.drafts import Sha
from cortex_memory.protocol.trails import Bulk
from cortex_memory.protocol.wire import Instant, Name, Reply


class Source(Bulk):
    """Which version of a file the memories came from. It decides which checkouts may change them."""

    blob: Sha | None = Field(default=None, description="Null once the file is removed or left out.")
    edited_blob: Sha | None = Field(default=None, description="A rewording that the main line lacks so far.")
    commit: Sha | None = None
    committed_at: Instant | None = None
    on_main: bool
    clone: Sha = Field(description="A digest that tells one clone from another.")
    with_manual: bool = Field(description="Whether all documents were asked for, as `import docs` does.")


class StoredFile(Reply):
    path: str
    source: Source | None = Field(description="Null for what Cortex 0.1.0 imported.")
    branch: str | None
    is_live: bool = False
    is_record: bool = False
    lacks_successor: bool = Field(default=False, description="A retired record that links to none.")
    reworded: list[str] = Field(default=[], description="Keys of the memories that a person has edited.")


class StoredFiles(Reply):
    files: list[StoredFile]


class ReadFile(Bulk):
    """A file whose notes have just been written."""

    path: Name
    source: Source
    branch: Name | None = Field(default=None, description="If the file is not on the main line yet.")
    in_force: list[Name] = Field(default=[], description="Its keys that hold. The others are superseded.")
    successor: Name | None = Field(default=None, description="The key of the record that replaces it.")


class ReadFiles(Bulk):
    files: list[ReadFile]


def file_of(kind: str, key: str) -> str:
    """A record's key is `doc:PATH`, and a section's is `doc:PATH#HEADING`."""
    name = key.removeprefix("doc:")
    return name.rpartition("#")[0] if kind == "knowledge" else name
