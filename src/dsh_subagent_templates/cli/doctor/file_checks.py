"""What `doctor` can learn from files. `host_checks.py` asks the running host for the rest."""

import asyncio
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import SubagentError
from ...profile import disk, host, install
from ...profile.layout import BUNDLE, OWN_PROFILE, WEB_APP, Profile
from ...profile.patches import read_row
from ...service.offline import check_database
from ..loaded_templates import load_templates
from ..render.problems import counted, problem_lines
from .finding import Finding, Level
from .git_check import check_git
from .host_checks import check_host
from .sandbox_check import check_sandbox
from .verify_check import check_programs

_LAUNCH = "launch.json"


def check_setup(profile: Profile, dsh: Path | None) -> Iterator[Finding]:
    """DSH is started only if the files allow it."""
    try:
        executable = host.check_executable(profile, dsh)
    except SubagentError as error:
        yield Finding("error", "DSH", str(error))
        return
    yield Finding("ok", "DSH", f"{executable.version} at {executable.path}")
    if profile.name == OWN_PROFILE:
        install.install(profile)  # as `web` would
    templates = load_templates(profile, Path.cwd())
    installation = [*_profile(profile, executable), _database(profile.home)]
    yield from installation
    for problem in templates.pressing:
        (line,) = problem_lines([problem])
        level: Level = "error" if problem.severity == "error" else "warning"
        yield Finding(level, "configuration", line.replace(f"{problem.severity}: ", "", 1))
    if templates.usable:
        yield Finding("ok", "configuration", counted(len(templates.entries), "template"))
    yield check_sandbox(profile)
    yield check_git(profile.home, templates.entries)
    yield from check_programs(templates.entries)
    if templates.usable and not read_row(profile).disabled and all(f.level != "error" for f in installation):
        yield from asyncio.run(check_host(profile, executable, templates.entries))
    else:
        yield Finding("warning", "plugin", "not started, so routes and tools are unchecked: mend the above first")


def _profile(profile: Profile, executable: host.Executable) -> Iterator[Finding]:
    remedy = f"run `dsh-subagents install --profile {profile.name}`"
    installed = disk.read_folder(profile.bundle_folder)
    if BUNDLE not in profile.bundles or _LAUNCH not in installed:
        yield Finding("error", "profile", f"the plugin is not installed, or is switched off: {remedy}")
        return
    if {**installed, _LAUNCH: b""} != {**install.bundle_files(), _LAUNCH: b""}:
        yield Finding("error", "profile", f"it holds another release of the plugin: {remedy}")
    elif WEB_APP in profile.bundles and not executable.from_npm and install.WEB_REPAIR not in profile.bundles:
        yield Finding("error", "profile", f"this DSH's web page cannot boot without our repair: {remedy}")
    else:
        yield Finding("ok", "profile", str(profile.folder))
    yield _interpreter(installed[_LAUNCH], remedy)


def _interpreter(launch: bytes, remedy: str) -> Finding:
    try:
        python = json.loads(launch)["python"]
        command = [python, "-P", "-c", "import dsh_subagent_templates.app"]
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
    except (ValueError, LookupError, TypeError):
        return Finding("error", "Python", f"{_LAUNCH} is damaged: {remedy}")
    except (OSError, subprocess.SubprocessError):
        return Finding("error", "Python", f"{python} is gone, or cannot import the plugin: {remedy}")
    return Finding("ok", "Python", python)


def _database(home: Path) -> Finding:
    try:
        path = asyncio.run(check_database(home))
    except SubagentError as error:
        return Finding("error", "database", str(error))
    return Finding("ok", "database", str(path))
