"""Times `cortex sync` with nothing new, and with one new record among 1,000 and among 10,000.

Run it as `python -m bench.sharing`. It starts a daemon of its own, with embeddings off, at CORTEX_SERVER if
that is set. The remotes are local. Each figure is a median, and the things that it compares take turns.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench.rebasing import cpu_seconds
from tests.processes import Home
from tests.repos import Repo

SIZES = (1000, 10_000)
ROUNDS = 9


@dataclass
class Clone:
    """A project of its own on the one daemon stands for a person."""

    home: Home
    repo: Repo
    project: str

    def run(self, *command: str) -> str:
        if command[0] == "cortex":
            command = (sys.executable, "-m", "cortex_memory.cli", *command[1:])
        env = self.home.environment(project=self.project)
        return subprocess.check_output(command, cwd=self.repo.path, env=env, text=True)

    def write(self, first: int, count: int) -> None:
        notes = [
            {"kind": "knowledge", "title": f"Note {n}", "body": f"Worker {n} must drain its queue first."}
            for n in range(first, first + count)
        ]
        with self.home.client(self.project) as cortex:
            cortex.import_lines("\n".join(map(json.dumps, notes)).encode())


def clones(home: Home, folder: Path, size: int) -> list[Clone]:
    seed, remote = Repo(folder / "seed"), folder / "remote.git"
    seed.commit("Root", {"root.py": "root = 1\n"})
    seed.git("clone", "-q", "--bare", ".", remote)
    pair = []
    for name in ("ann", "bob"):
        seed.git("clone", "-q", remote, folder / name)
        clone = Clone(home, Repo(folder / name), f"{name}-{size}")
        clone.repo.git("config", "user.name", name)
        clone.repo.git("config", "user.email", f"{name}@example.com")
        if not pair:
            clone.write(0, size)
        start = time.perf_counter()
        clone.run("cortex", "share", "origin", "--yes")
        print(
            f"{size:,} records, first {'received' if pair else 'sent'}: {time.perf_counter() - start:.1f} s"
        )
        clone.run("cortex", "sync")
        pair.append(clone)
    return pair


def measure(home: Home, folder: Path) -> None:
    pairs = {size: clones(home, folder / str(size), size) for size in SIZES}
    for pair in pairs.values():
        for clone in pair:
            with home.client(clone.project) as cortex:
                while cortex.status().busy:
                    time.sleep(1)
    walls, cpus = defaultdict(list), defaultdict(list)

    def timed(name: str, clone: Clone, *command: str, expect: str = "") -> None:
        cpu, start = cpu_seconds(home), time.perf_counter()
        said = clone.run(*command)
        walls[name].append(time.perf_counter() - start)
        cpus[name].append(cpu_seconds(home) - cpu)
        assert expect in said, said

    ann = pairs[SIZES[-1]][0]
    for _ in range(ROUNDS):
        timed("ls-remote", ann, "git", "ls-remote", "origin")
        timed("start", ann, "cortex", "sync", "--help")
        timed("nothing new", ann, "cortex", "sync", expect="sent 0 memories, received 0")
    for round in range(ROUNDS):
        for size, (sender, receiver) in pairs.items():
            sender.write(size + round, 1)
            timed(f"send at {size}", sender, "cortex", "sync", expect="sent 1 memory")
            timed(f"receive at {size}", receiver, "cortex", "sync", expect="received 1")

    for title, samples in (("Elapsed", walls), ("CPU, with the daemon's", cpus)):
        ms = {name: 1000 * statistics.median(times) for name, times in samples.items()}
        print(f"{title}: {', '.join(f'{name} {value:.0f} ms' for name, value in ms.items())}")
        print(
            f"  nothing new / (ls-remote + start): {ms['nothing new'] / (ms['ls-remote'] + ms['start']):.2f}"
        )
        for way in ("send", "receive"):
            small, large = (ms[f"{way} at {size}"] for size in SIZES)
            print(f"  {way} one, at {SIZES[1]:,} / at {SIZES[0]:,}: {large / small:.2f}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # as root, Postgres runs as another user
        with Home(folder / "home") as home:
            server = os.environ.get("CORTEX_SERVER", home.settings.server)
            home.settings = home.settings.model_copy(update={"server": server})
            home.cortex("start")
            measure(home, folder)


if __name__ == "__main__":
    main()
