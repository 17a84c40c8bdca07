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
# By event: what Claude Code gives the hook, and the request that the hook makes of it.
EVENTS = {
    "SessionStart": ({"source": "startup"}, {"event": "start"}),
    "UserPromptSubmit": ({"prompt": PROMPT}, {"event": "prompt", "prompt": PROMPT}),
    "PostToolUse": (
        {"tool_name": "Read", "tool_input": {"file_path": "pay.py"}},
        {"event": "read", "subject": "pay.py"},
    ),
}


def timed(command: list[str], stdin: dict[str, object]) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, input=json.dumps(stdin), check=True, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if "<cortex-memory>" not in done.stdout:
        sys.exit(f"No memory came back: {done.stderr}")
    return seconds


def ratio(name: str, rounds: int) -> float:
    event, request = EVENTS[name]
    ours, bare = [], []
    for _ in range(rounds):
        fresh = os.urandom(8).hex()
        ours.append(timed([CORTEX, "hook"], event | {"hook_event_name": name, "session_id": f"a{fresh}"}))
        bare.append(timed([sys.executable, "-c", BARE], request | {"session": f"b{fresh}"}))
    found = statistics.median(ours) / statistics.median(bare)
    print(f"{name}: {statistics.median(ours):.3f} s, bare {statistics.median(bare):.3f} s, ratio {found:.2f}")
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
    options = parser.parse_args()
    os.environ["CORTEX_HOOK_SECONDS"] = "60"
    with tempfile.TemporaryDirectory() as folder:
        note = Path(folder, "note.jsonl")
        decision = {"kind": "decision", "key": "bench", "title": "The gateway drops idle sockets"}
        note.write_text(json.dumps(decision | {"paths": ["pay.py"]}))
        subprocess.run([CORTEX, "import", "jsonl", note], check=True)
        worst = max(ratio(name, options.rounds) for name in EVENTS)
        for megabytes in options.log_mb:
            import_peak(Path(folder), megabytes)
    if worst > TARGET:
        sys.exit(f"A hook takes over {TARGET} times the bare request.")


if __name__ == "__main__":
    main()
