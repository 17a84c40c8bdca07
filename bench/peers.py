"""mcp-memory-service and mem0, each in a folder of its own, with a clean environment and no network."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

from cortex_memory.daemon.postgres import programs
from tests.servers import CACHE
from tests.shims import Shim

MODEL_FILES = "onnx/model.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json"
QUIET = """DO_NOT_TRACK=1 ANONYMIZED_TELEMETRY=False MEM0_TELEMETRY=False HF_HUB_OFFLINE=1
HF_HUB_DISABLE_TELEMETRY=1 OMP_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false PATH=/usr/bin:/bin"""


def text_of(change):
    return f"{change['what']}\n{change['why']}".strip()


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def prepare(home, packages, model_folder):
    """Install a peer and give it MiniLM. Returns the start of a command that runs one of its programs."""
    if not (home / "installed").exists():
        python = programs.install(CACHE, ["python=3.12"]) / "bin/python"  # it can load SQLite extensions
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", python, home / "venv"], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", home / "venv", *packages], check=True)
        (home / model_folder).mkdir(parents=True, exist_ok=True)
        for name in MODEL_FILES.split():
            shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", name), home / model_folder)
        (home / "installed").touch()
    return ["unshare", "--map-root-user", "--net", "env", "-i", f"HOME={home}", *QUIET.split()]


class Peer:
    """`write(change)` gives seconds; `search(query)` gives the keys of ten hits, and seconds."""

    def load(self, changes):
        """Resumes: loading takes many minutes."""
        count = self.home / "loaded"
        for number in range(int(count.read_text()) if count.exists() else 0, len(changes)):
            self.write(changes[number])
            count.write_text(str(number + 1))


class MemoryService(Peer):
    name = "mcp-memory-service 12.4.0, hybrid, over MCP"
    SETTINGS = """STORAGE_BACKEND=sqlite_vec SQLITE_PATH=m.db USE_ONNX=1 ONNX_ALLOW_DOWNLOAD=0"""

    def __init__(self, folder):
        self.home = folder / "memory-service"
        packages = ["mcp-memory-service[sqlite]==12.4.0", "tokenizers<1"]
        command = prepare(self.home, packages, ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
        command += [f"MCP_MEMORY_{setting}" for setting in self.SETTINGS.split()]
        command += [f"MCP_{part}_ENABLED=false" for part in ("MDNS", "HTTP", "QUALITY_SYSTEM")]
        self.shim = Shim(self.home, command=[*command, self.home / "venv/bin/memory", "server"]).__enter__()

    def write(self, change):
        # A conversation id turns off its removal of similar memories; the tag names a hit.
        more = {"conversation_id": change["sha"], "metadata": {"tags": f"key-{change['sha']}"}}
        arguments = {"content": text_of(change), **more}
        result, seconds = timed(self.shim.request, "tools/call", name="memory_store", arguments=arguments)
        assert not result.get("isError") or "exact match" in str(result), result  # it keeps one of each text
        return seconds

    def search(self, query):
        text, seconds = timed(self.shim.call, "memory_search", query=query, mode="hybrid", limit=10)
        return list(dict.fromkeys(re.findall(r"key-(\w{40})", text))), seconds

    def close(self):
        self.shim.__exit__()


class Mem0(Peer):
    name = "mem0 2.2.1, vectors only, in process"

    def __init__(self, folder):
        self.home = folder / "mem0"
        model, revision = "fe/models--Qdrant--all-MiniLM-L6-v2-onnx", "0" * 40
        command = prepare(self.home, ["mem0ai==2.2.1", "fastembed"], f"{model}/snapshots/{revision}")
        (self.home / model / "refs").mkdir(exist_ok=True)
        (self.home / model / "refs/main").write_text(revision)
        command += ["FASTEMBED_CACHE_PATH=fe", self.home / "venv/bin/python", "-P"]
        self.process = subprocess.Popen(
            [*command, Path(__file__).resolve().with_name("mem0_worker.py")],
            cwd=self.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def _ask(self, **request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        return reply["keys"], reply["seconds"]

    def write(self, change):
        return self._ask(text=text_of(change), key=change["sha"])[1]

    def search(self, query):
        return self._ask(query=query)

    def close(self):
        self.process.communicate()
