"""The daemon as a service of the user's systemd or launchd."""

import os
import plistlib
import shlex
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_config_path

from cortex_memory.client.launcher import SERVE, stop_daemon
from cortex_memory.home.folders import write_private
from cortex_memory.home.settings import Settings, config_path, load_settings
from cortex_memory.protocol.errors import CortexError, Invalid

LABEL = "cortex-memory"
_UNIT = """\
[Unit]
Description=Cortex, project memory for coding agents

[Service]
ExecStart={command}
Environment={variables}
Restart=on-failure
RestartSec=10
# The daemon stops its own Postgres, after the last request.
KillMode=mixed

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Manager:
    path: Path
    render: Callable[[dict[str, str]], str]
    load: list[list[str]]
    start: list[list[str]]
    unload: list[list[str]]


def find_manager() -> Manager:
    if sys.platform == "darwin":
        path = Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
        unload = ["launchctl", "unload", str(path)]
        return Manager(
            path,
            launchd_job,
            load=[["launchctl", "enable", f"gui/{os.getuid()}/{LABEL}"]],
            start=[unload, ["launchctl", "load", str(path)]],
            unload=[unload],
        )
    systemctl = ["systemctl", "--user"]
    return Manager(
        user_config_path() / f"systemd/user/{LABEL}.service",
        systemd_unit,
        load=[[*systemctl, "daemon-reload"], [*systemctl, "enable", LABEL]],
        start=[[*systemctl, "restart", LABEL]],
        unload=[[*systemctl, "disable", "--now", LABEL]],
    )


def variables(settings: Settings) -> dict[str, str]:
    """The settings of this shell, which a service would not see. Secrets belong in the config file."""
    found = {"CORTEX_HOME": str(settings.home), "CORTEX_CACHE": str(settings.cache)}
    for name, field in Settings.model_fields.items():
        if os.environ.get(variable := f"CORTEX_{name.upper()}"):
            if not field.repr:
                raise Invalid(
                    f"{variable} may hold a secret, and others can read a service's variables. "
                    f"Save it as `{name}` in {config_path(settings.home)}, unset it, and run this again."
                )
            found[variable] = str(getattr(settings, name))
    return found


def systemd_unit(variables: dict[str, str]) -> str:
    return _UNIT.format(
        command=" ".join(map(_quoted, SERVE)),
        variables=" ".join(_quoted(f"{name}={value}") for name, value in variables.items()),
    )


def _quoted(word: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "%": "%%"})
    return f'"{word.translate(escapes)}"'


def launchd_job(variables: dict[str, str]) -> str:
    job = {
        "Label": LABEL,
        "ProgramArguments": SERVE,
        "EnvironmentVariables": variables,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": 60,
    }
    return plistlib.dumps(job).decode()


def run(commands: list[list[str]]) -> None:
    for command in commands:
        try:
            subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
        except (OSError, subprocess.CalledProcessError):
            raise CortexError(
                f"`{shlex.join(command)}` failed. It needs a login session under that service manager. "
                "Without one, have your own supervisor run `cortex serve`."
            ) from None


service = typer.Typer(no_args_is_help=True, help="Have systemd or launchd run the daemon.")


@service.command()
def install(
    only_print: Annotated[bool, typer.Option("--print", help="Print the file, and change nothing.")] = False,
) -> None:
    """Start the daemon now, at each login and after a crash."""
    settings, manager = load_settings(), find_manager()
    text = manager.render(variables(settings))
    if only_print:
        print(text, end="")
        return
    write_private(manager.path, text)
    print(f"Wrote {manager.path}")
    run(manager.load)
    stop_daemon(settings.home)
    run(manager.start)
    print("The service is started. `cortex status` shows when it answers.")


@service.command()
def uninstall() -> None:
    """Stop the service and remove it. The store stays."""
    manager = find_manager()
    if not manager.path.exists():
        print("No service is installed.")
        return
    try:
        run(manager.unload)
    finally:
        manager.path.unlink()
        print(f"Removed {manager.path}")
