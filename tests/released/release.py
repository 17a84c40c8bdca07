"""Runs the released code, and keeps what it made in 0dd659b.zip: `uv run python -m tests.released.release`.

The code comes from git's history and runs in today's environment. So if a dependency of the release is
dropped, move it to the `dev` group. Make the zip again only to add to what it holds, never to mend a test.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

import httpx

from tests.processes import Home
from tests.servers import wait_until

COMMIT = "0dd659b"
CHECKOUT = Path(__file__).parents[2]
KEPT = Path(__file__).with_name(f"{COMMIT}.zip")
CORTEX = Path(sysconfig.get_path("scripts"), "cortex")


def check_out(folder):
    """The release's import path, or None if this checkout lacks the commit."""
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMIT], capture_output=True)
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    loaded = python(folder / "src", folder, {}, "-c", "import cortex_memory; print(cortex_memory.__file__)")
    assert loaded.startswith(str(folder)), f"today's code was loaded in place of the release: {loaded}"
    return folder / "src"


def environment(top, settings):
    """A user's shell, with no agent client's logs or login scripts in its home."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("CORTEX_", "XDG_"))
    }
    return inherited | {"HOME": str(top), "CORTEX_HOOK_SECONDS": "60"} | settings


def python(code, top, settings, *arguments):
    """Run Python in the folder `top`, on the release's `code` or, if that is None, on today's."""
    path = os.pathsep.join(str(each) for each in (code, CHECKOUT) if each)
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=top,
        env=environment(top, settings) | {"PYTHONPATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_program(code, top, server, token, project, *arguments):
    settings = {"CORTEX_SERVER": server, "CORTEX_TOKEN": token, "CORTEX_PROJECT": project}
    # Neither folder is a default, so `init` writes both into the wiring on every machine.
    settings |= {"CORTEX_HOME": str(top / "home"), "CORTEX_CACHE": str(top / "cache")}
    python(code, top, settings, "-m", "tests.released.program", *arguments)


def project_at(server, token, project="shop"):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(
        base_url=f"{server}/v1/projects/{project}", headers=headers, trust_env=False, timeout=60
    )


def live_with(code, top, home):
    """Have the release fill `home`, at `top / "home"`, and stop. Leaves files in `top` for the checks."""
    settings = {name: value for name, value in home.environment().items() if name.startswith("CORTEX_")}
    server = home.settings.server

    def cortex(*arguments):
        return python(code, top, settings, "-m", "cortex_memory.cli", *arguments)

    cortex("start")
    token = (home.path / "token").read_text().strip()
    run_program(code, top, server, token, "shop")
    with project_at(server, token) as http:
        for episode in http.get("/memories?kind=episode").json()["memories"]:
            http.post(f"/memories/{episode['id']}/pin")  # or it would be archived once the zip is a year old
        reader = http.post(f"{server}/v1/tokens", json={"name": "ci", "projects": ["shop"]}).json()["token"]
        wait_until(lambda: not http.get("/status").json()["pending"])
        export = http.get("/export").text
        ids = [line["id"] for line in map(json.loads, export.splitlines()) if line["record"] == "memory"]
        store = {
            "memories": [http.get(f"/memories/{id}").json() for id in ids],
            "events": http.get("/events").json()["events"],
            "audit": http.get("/audit?limit=200").json()["entries"],
            "token": reader,
        }
    (top / "export.jsonl").write_text(export, encoding="utf-8")
    (top / "store.json").write_text(json.dumps(store, indent=1))
    cortex("backup", "backup.zip")
    cortex("stop")
    run_program(code, top, server, token, "shop", "spool")


def places(top, server):
    """What the zip says in place of one machine's paths and port."""
    return {"{cortex}": str(CORTEX), "{top}": str(top), "{server}": server}


def unpack(top, server):
    with zipfile.ZipFile(KEPT) as kept:
        for member in kept.infolist():
            content = kept.read(member)
            for name, value in places(top, server).items():
                content = content.replace(name.encode(), value.encode())
            file = top / member.filename
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
            file.chmod(member.external_attr >> 16)


def keep(top, server):
    with zipfile.ZipFile(KEPT, "w") as kept:
        for file in sorted(top.rglob("*")):
            if file.is_file() and file.suffix != ".sample":
                content = file.read_bytes()
                for name, value in places(top, server).items():
                    content = content.replace(value.encode(), name.encode())
                kept.writestr(
                    zipfile.ZipInfo.from_file(file, file.relative_to(top)), content, zipfile.ZIP_LZMA
                )


def main():
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as folder:
        code, top = check_out(Path(source)), Path(folder)
        with Home(top / "home") as home:
            live_with(code, top, home)
        python(code, top, {}, "-m", "tests.released.surface")
        [spool] = home.path.glob("spool/*/shop")
        spool.rename(top / "spool")
        shutil.rmtree(home.path)
        keep(top, home.settings.server)


if __name__ == "__main__":
    main()
