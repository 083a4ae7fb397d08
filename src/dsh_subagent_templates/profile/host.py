"""Which DSH will run a profile, and how to start the one that comes with this package."""

import os
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import HostError
from .layout import OWN_PROFILE, Profile
from .patches import read_row

SUPPORTED_VERSION = "0.2.1-rc.2"
_DEFAULT_PORT = 3080


@dataclass(frozen=True)
class Executable:
    path: Path
    version: str

    @property
    def from_npm(self) -> bool:
        return self.path.resolve().suffix == ".js"


def bundled() -> Path:
    """The DSH executable in the runtime wheel."""
    from deepseek_harness_runtime import bundled_runtime_path

    try:
        return bundled_runtime_path()
    except FileNotFoundError as error:
        raise HostError(f"the DSH that comes with this package cannot be used: {error}") from None


def check_executable(profile: Profile, given: Path | None = None) -> Executable:
    """The DSH that the user starts this profile with. Raises unless the plugin works on it.

    In order: `given`, the bundled DSH for our own profile, `dsh` on PATH, and the bundled DSH.
    """
    on_path = None if profile.name == OWN_PROFILE else shutil.which("dsh")
    path = Path(shutil.which(given) or given) if given else Path(on_path or bundled())
    remedy = f"Use `dsh-subagents web`, which runs its own DSH {SUPPORTED_VERSION}, or name one with --dsh."
    try:
        answer = subprocess.run(
            [path.absolute(), "--version"],
            env=environment(profile),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HostError(f"cannot run {path}: {getattr(error, 'strerror', error)}. {remedy}") from None
    if answer.returncode:
        raise HostError(f"`{path} --version` fails, so that DSH is broken. {remedy}")
    version = answer.stdout.strip()[:80]
    if version != SUPPORTED_VERSION:
        raise HostError(f"{path} is DSH {version}, and this plugin works only on {SUPPORTED_VERSION}. {remedy}")
    return Executable(path, version)


def command(profile: Profile, *arguments: str) -> list[str]:
    return [str(bundled()), "--profile", profile.name, *arguments]


def web_command(profile: Profile, port: int | None, *, open_browser: bool) -> list[str]:
    """The command that starts the web app. Raises if the port is taken, which DSH would report in some twenty lines."""
    wanted = _DEFAULT_PORT if port is None else port
    if read_row(profile, "webserver").file is None:  # or the user has chosen the address
        try:
            socket.create_server(("127.0.0.1", wanted)).close()
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
            raise HostError(f"cannot listen on port {wanted} ({reason}): choose another with --port.") from None
    options = [] if port is None else ["--port", str(port)]
    return command(profile, *options, *([] if open_browser else ["--no-open"]))


def environment(profile: Profile) -> dict[str, str]:
    return {**os.environ, "DSH_HOME": str(profile.home)}
