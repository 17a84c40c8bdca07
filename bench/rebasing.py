"""Times `cortex sync` after a rebase of 200 commits and of 2,000, each of which has a reason.

Run it as `python -m bench.rebasing`. It starts a daemon of its own, with embeddings off.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.long_branch import grow_branch, post_reasons
from tests.processes import Home
from tests.repos import Repo

LENGTHS = (200, 2000)


def cpu_seconds(home: Home) -> float:
    """Of the commands that have ended, with their gits, and of the daemon and Postgres."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    servers = [home.daemon(), home.postmaster(), *home.postmaster().children()]
    return used.ru_utime + used.ru_stime + sum(sum(server.cpu_times()[:4]) for server in servers)


def measure(home: Home, folder: Path, length: int) -> float:
    repo, project = Repo(folder), f"rebase-{length}"

    def sync() -> None:
        command = [sys.executable, "-m", "cortex_memory.cli", "sync"]
        env = home.environment(project=project)
        subprocess.run(command, cwd=repo.path, env=env, check=True, capture_output=True)

    repo.commit("Root", {"root.py": "root = 1\n"})
    with home.client(project) as cortex:
        post_reasons(cortex, grow_branch(repo, length))
        repo.commit("Upstream", {"upstream.py": "upstream = 1\n"})
        repo.git("switch", "long")
        sync()
        repo.git("rebase", "main")
        cpu, start = cpu_seconds(home), time.perf_counter()
        sync()
        cpu, wall = cpu_seconds(home) - cpu, time.perf_counter() - start
        shas = repo.git("rev-list", "main..long").split()
        followed = sum(trail.memory.key in shas for trail in cortex.trails_at(shas, reasoned=True))
    print(f"{length:,} commits: {followed:,} reasons followed, {cpu:.1f} s of CPU, {wall:.1f} s", flush=True)
    return cpu


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # as root, Postgres runs as another user
        with Home(folder / "home") as home:
            home.cortex("start")
            short, long = (measure(home, folder / str(length), length) for length in LENGTHS)
    print(f"{LENGTHS[1] // LENGTHS[0]} times the commits take {long / short:.1f} times the CPU")


if __name__ == "__main__":
    main()
