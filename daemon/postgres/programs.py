"""Programs from conda-forge, installed once into the shared cache."""

import asyncio
import hashlib
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from cortex_memory.protocol.errors import Unavailable


def install(cache: Path, specs: Sequence[str]) -> Path:
    """The prefix that holds `specs`, such as ["redis-server"]. Its programs are in bin/."""
    digest = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:8]
    name = re.split(r"[^\w.-]", specs[0])[0]
    prefix = cache.absolute() / "programs" / f"{name}-{digest}"
    done = prefix / ".installed"
    if not done.exists():
        _make_public(prefix.parent)
        with FileLock(f"{prefix}.lock"):
            if not done.exists():
                _install_in_child(prefix, specs)
                done.touch()
    return prefix


def _make_public(folder: Path) -> None:
    """Create what is missing of `folder` so that any account can run programs from it, whatever the umask."""
    if not folder.exists():
        _make_public(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)


def _install_in_child(prefix: Path, specs: Sequence[str]) -> None:
    """py-rattler is large, and may abort as it exits: its last word counts, not its status."""
    command = [sys.executable, "-P", "-m", __name__, str(prefix), *specs]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", umask=0o022
    )
    if not child.stdout.endswith("installed\n"):
        cause = " ".join(child.stderr.strip().splitlines()[-3:])
        raise Unavailable(
            f"Could not install {', '.join(specs)} from conda-forge: {cause}\n"
            "The first start needs the network (HTTPS_PROXY and SSL_CERT_FILE are honoured). "
            "To use a Postgres of your own instead, set CORTEX_DSN."
        )


async def _solve_and_link(prefix: Path, specs: Sequence[str]) -> None:
    import rattler

    downloads = Path(f"{prefix}.downloads")
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    shutil.rmtree(downloads)
    print("installed", flush=True)


if __name__ == "__main__":
    asyncio.run(_solve_and_link(Path(sys.argv[1]), sys.argv[2:]))
