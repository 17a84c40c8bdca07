"""A real Ollama from conda-forge, serving a small model on loopback."""

import contextlib
import json
import shutil
import subprocess

from huggingface_hub import snapshot_download

from cortex_memory.daemon.postgres import programs
from tests.servers import CACHE, free_port, is_listening, wait_until

MODEL = "minilm"
CHAT_MODEL = "smollm"


@contextlib.contextmanager
def ollama(machine, model=MODEL):
    """The URL of a server that has `MODEL`, an embedder, or `CHAT_MODEL`."""
    program = programs.install(CACHE, ["ollama[build=cpu*]"]) / "bin" / "ollama"
    port = free_port()
    env = {"HOME": str(machine.home), "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, "serve"], env=env, **quiet) as server:
        try:
            wait_until(lambda: is_listening(port))
            prepare = _chat_model if model == CHAT_MODEL else _importable_model
            machine.run(program, "create", model, cwd=prepare(machine.top / model), env=env)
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


def _chat_model(folder):
    """Weights from safetensors come with no chat template, so the Modelfile gives ChatML."""
    patterns = {"allow_patterns": ["*.json", "*.safetensors"], "ignore_patterns": ["*/*"]}
    source = snapshot_download("HuggingFaceTB/SmolLM2-360M-Instruct", cache_dir=CACHE / "hub", **patterns)
    shutil.copytree(source, folder)
    turns = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    (folder / "Modelfile").write_text(
        f'FROM .\nTEMPLATE """{turns}<|im_start|>assistant\n"""\n'
        "PARAMETER stop <|im_end|>\n"
        "PARAMETER num_thread 1\n"  # threads that wait for each other crawl on a busy machine
    )
    return folder
