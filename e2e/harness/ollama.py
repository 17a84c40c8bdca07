"""A real Ollama from conda-forge, serving MiniLM on loopback."""

import contextlib
import json
import shutil
import subprocess

from huggingface_hub import snapshot_download

from cortex_memory.daemon.postgres import programs
from tests.servers import CACHE, free_port, is_listening, wait_until

MODEL = "minilm"


@contextlib.contextmanager
def ollama(machine):
    """The server's URL."""
    program = programs.install(CACHE, ["ollama[build=cpu*]"]) / "bin" / "ollama"
    port = free_port()
    env = {"HOME": str(machine.home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], env=env, **quiet) as server:
        try:
            wait_until(lambda: is_listening(port))
            machine.run(program, "create", MODEL, cwd=_importable_model(machine.top / MODEL), env=env)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _importable_model(folder):
    """Ollama imports a flat folder, and looks for the pooling method in its config.json."""
    patterns = {"allow_patterns": ["*.json", "*.safetensors", "vocab.txt"], "ignore_patterns": ["*/*"]}
    source = snapshot_download("sentence-transformers/all-MiniLM-L6-v2", cache_dir=CACHE / "hub", **patterns)
    shutil.copytree(source, folder)
    modules, config = folder / "modules.json", folder / "config.json"
    modules.write_text(modules.read_text().replace('"1_Pooling"', '"."'))
    config.write_text(json.dumps(json.loads(config.read_text()) | {"pooling_mode_mean_tokens": True}))
    (folder / "Modelfile").write_text("FROM .\n")
    return folder
