"""Times `cortex hook` beside a bare Python that makes the same request, and sizes a long log's import.

Run it with CORTEX_SERVER, CORTEX_TOKEN and a scratch CORTEX_PROJECT set, and the daemon up.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from cortex_memory import integrations
from cortex_memory.integrations.client import Client

CORTEX = str(Path(sysconfig.get_path("scripts"), "cortex"))
TARGET = 1.3
BARE = """
import http.client, json, os, sys
env, body = os.environ, json.load(sys.stdin)
connection = http.client.HTTPConnection(env["CORTEX_SERVER"].partition("//")[2])
headers = {"Authorization": "Bearer " + env["CORTEX_TOKEN"], "Content-Type": "application/json"}
connection.request("POST", f"/v1/projects/{env['CORTEX_PROJECT']}/hooks", json.dumps(body), headers)
print(json.load(connection.getresponse())["text"])
"""
PROMPT = "why does the gateway drop idle sockets"
FILE = {"file_path": "pay.py", "filePath": "pay.py", "path": "pay.py"}
# The request that a hook makes at each moment.
REQUESTS = {
    "start": {"event": "start"},
    "prompt": {"event": "prompt", "prompt": PROMPT},
    "read": {"event": "read", "subject": "pay.py"},
}


def event_of(client: Client, moment: str) -> dict[str, object]:
    """What the client gives the hook. One with no tool for reading uses the shell."""
    name = {"start": "SessionStart", "prompt": "UserPromptSubmit", "read": "PostToolUse"}[moment]
    own_names = {usual: own for own, usual in client.events.items()}
    tool = {"tool_name": client.shell_tools[0], "tool_input": {"command": "cat pay.py"}}
    if client.read_tools:
        tool = {"tool_name": client.read_tools[0], "tool_input": FILE}
    return {"hook_event_name": own_names.get(name, name), "prompt": PROMPT, **tool}


def timed(command: list[str], stdin: dict[str, object], folder: str) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(stdin), cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    is_postponed = stdin.get("hook_event_name") == "beforeSubmitPrompt" and not done.stderr
    if "<cortex-memory>" not in done.stdout and not is_postponed:
        sys.exit(f"No memory came back from {command[-1]}: {done.stderr}")
    return seconds


def ratio(client: Client, moment: str, rounds: int, folder: str) -> float:
    ours, bare = [], []
    for _ in range(rounds):
        fresh = os.urandom(8).hex()
        event = event_of(client, moment) | {"session_id": f"a{fresh}", "conversation_id": f"a{fresh}"}
        ours.append(timed([CORTEX, "hook", client.name], event, folder))
        bare.append(timed([sys.executable, "-c", BARE], REQUESTS[moment] | {"session": f"b{fresh}"}, folder))
    found = statistics.median(ours) / statistics.median(bare)
    times = f"{statistics.median(ours):.3f} s, bare {statistics.median(bare):.3f} s"
    print(f"{client.title}, {moment}: {times}, ratio {found:.2f}", flush=True)
    return found


def import_peak(folder: Path, megabytes: int) -> None:
    log, session = folder / f"{megabytes}.jsonl", os.urandom(8).hex()
    result = {"type": "tool_result", "tool_use_id": "call", "content": "a line of a tool's output\n" * 1000}
    with log.open("w") as file:
        while (at := file.tell()) < megabytes << 20:
            for n, content in enumerate([f"Prompt at {at}", *[[result]] * 9]):
                line = {"type": "user", "sessionId": session, "uuid": f"{at}.{n}"}
                print(json.dumps(line | {"message": {"content": content}}), file=file)
    start = time.perf_counter()
    _, status, usage = os.wait4(os.spawnl(os.P_NOWAIT, CORTEX, CORTEX, "import", "transcripts", log), 0)
    if status:
        sys.exit("The import failed.")
    peak = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    print(f"{megabytes} MB log: {time.perf_counter() - start:.0f} s, peak {peak} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--log-mb", type=int, nargs="*", default=[], help="Sizes of logs to import.")
    parser.add_argument("--clients", nargs="+", default=integrations.NAMES)
    options = parser.parse_args()
    os.environ["CORTEX_HOOK_SECONDS"] = "60"
    with tempfile.TemporaryDirectory() as folder:
        note = Path(folder, "note.jsonl")
        decision = {"kind": "decision", "key": "bench", "title": "The gateway drops idle sockets"}
        note.write_text(json.dumps(decision | {"paths": ["pay.py"]}))
        subprocess.run([CORTEX, "import", "jsonl", note], check=True)
        Path(folder, "pay.py").write_text("ATTEMPTS = 3\n")
        who = "-c user.name=Bench -c user.email=bench@example.com"
        subprocess.run(
            f"git init -q && git add . && git {who} commit -qm Start", shell=True, cwd=folder, check=True
        )
        subprocess.run([CORTEX, "sync"], cwd=folder, check=True)
        clients = map(integrations.load, options.clients)
        worst = max(
            ratio(client, moment, options.rounds, folder) for client in clients for moment in REQUESTS
        )
        for megabytes in options.log_mb:
            import_peak(Path(folder), megabytes)
    if worst > TARGET:
        sys.exit(f"A hook takes over {TARGET} times the bare request.")


if __name__ == "__main__":
    main()
