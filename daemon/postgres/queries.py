"""Named queries from the .sql file beside a module."""

import re
from importlib.resources import files


def load_queries(module: str) -> dict[str, str]:
    """Call with `__name__`. Each query starts at a line `-- name: its_name`."""
    package, _, stem = module.rpartition(".")
    text = files(package).joinpath(f"{stem}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
