"""Gives `cortex agent` a few small tasks, each in a new repository, and counts those that it gets right.

    python -m bench.local_agent                        # starts Ollama with SmolLM2-360M-Instruct
    python -m bench.local_agent --url URL --model NAME

A program judges each task, by the files or the answer that the turn leaves.
"""

import argparse
import contextlib
import json
import os
import subprocess
from typing import NamedTuple

from e2e.harness.machine import Machine
from e2e.harness.ollama import CHAT_MODEL, ollama

FILES = {
    ".gitignore": "__pycache__\n",
    "config.py": "TIMEOUT = 10\nPORT = 8417\n",
    "calc.py": "def add(a, b):\n    return a - b\n",
    "greet.py": 'def greet(name):\n    print("debug")\n    return "Helo, " + name\n',
    "check.py": "from calc import add\n\nassert add(2, 3) == 5\n",
}


class Task(NamedTuple):
    prompt: str
    proof: str  # Python that passes in the repository once the task is done. `answer` is the model's


TASKS = [
    Task(
        "Create the file hello.txt with the text: hello", "assert open('hello.txt').read().strip() == 'hello'"
    ),
    Task("Which port does @config.py set?", "assert '8417' in answer"),
    Task("Which file defines the function greet?", "assert 'greet.py' in answer"),
    Task("In @config.py change TIMEOUT to 30.", "from config import *; assert (TIMEOUT, PORT) == (30, 8417)"),
    Task("Fix the typo Helo in @greet.py", "from greet import greet; assert greet('A') == 'Hello, A'"),
    Task(
        "Remove the debug print from @greet.py",
        "from greet import greet; assert ', A' in greet('A') and 'print' not in open('greet.py').read()",
    ),
    Task(
        "Add a function mul(a, b) to @calc.py that returns the product.",
        "from calc import add, mul; assert mul(3, 4) == 12",
    ),
    Task("`python3 check.py` fails. Find the bug and fix it.", "from calc import add; assert add(4, 5) == 9"),
]


def is_done(machine, repo, task, answer):
    program = f"answer = {answer!r}\n{task.proof}"
    return machine.run("python3", "-B", "-c", program, cwd=repo.path, check=False).returncode == 0


def attempt(machine, number, task, options):
    """The cap on steps ends a turn, and no clock does: a slow machine must not count against the model."""
    repo = machine.repo(f"task{number}")
    repo.commit("Start", FILES | {"src/pay.py": None})
    assert not is_done(machine, repo, task, ""), "a proof must fail before the work"
    print(f"\n{task.prompt}", flush=True)
    command = [machine.program, "agent", "-p", task.prompt, "--json", "--allow", "python3 check.py", *options]
    env = {name: os.environ[name] for name in ("PATH", "CORTEX_LLM_KEY") if name in os.environ}
    env |= machine.settings | {"HOME": str(machine.home), "CORTEX_PROJECT": repo.path.name}
    done = subprocess.run(command, cwd=repo.path, env=env, stdout=subprocess.PIPE, text=True)
    assert done.stdout, "the agent could not run"
    turn = json.loads(done.stdout)
    is_right = is_done(machine, repo, task, turn["answer"])
    print(f"{'passed' if is_right else 'failed'} ({turn['ended']}, {turn['steps']} steps)", flush=True)
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--url", help="an OpenAI-compatible server")
    parser.add_argument("--model", default=CHAT_MODEL)
    parser.add_argument("--max-steps", default="6")
    asked = parser.parse_args()
    with Machine() as machine, contextlib.ExitStack() as servers:
        url = asked.url or servers.enter_context(ollama(machine, CHAT_MODEL))
        options = ["--url", url, "--model", asked.model, "--window", "4000", "--max-steps", asked.max_steps]
        passed = sum(attempt(machine, number, task, options) for number, task in enumerate(TASKS))
    print(f"{asked.model}: {passed} of {len(TASKS)} tasks")


if __name__ == "__main__":
    main()
