"""Tries a project's check as a subagent's would run, and writes it into the project's file."""

import asyncio
import json
import math
import re
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.config.models import Config, ProjectConfig, Template
from ..core.errors import CallError, ConfigError, Problem
from ..files.atomic import write_file
from ..files.formats.project import parse_project
from ..files.syntax.document import Unreadable, decode
from ..service.offline import try_check
from .render.output import say

_TRIAL_SECONDS = 3600
_LINES_SHOWN = {True: 5, False: 25}
_PLAIN_WORD = re.compile(r"(?!(?:null|Null|NULL)$)(?:[\w/]|[.-][\w./-])[\w./=+-]*")
_HEADING = """\
# What this project sets for its subagents. Commit this file.
# After a clone or a change, read and accept it with `dsh-subagents trust`.
"""
_MORE = """
# hide: [.env, secrets/]         # files that no subagent can read
# budget: {cost: 1, steps: 200}  # the most that one task may spend
"""


def described(check: ProjectConfig) -> str:
    variables = [f"{name}={shlex.quote(value)}" for name, value in (check.env or {}).items()]
    after = f", after `{shlex.join(check.setup)}`" if check.setup else ""
    return f"`{' '.join([*variables, shlex.join(check.verify or [])])}`{after}"


def first_that_passes(
    home: Path, config: Config, top: Path, checks: Sequence[ProjectConfig]
) -> tuple[ProjectConfig, float] | None:
    """Tries each in turn and shows the result. Returns the first that passes, with the seconds that it took."""
    for check in checks:
        say(f"Trying {described(check)} in a private checkout ...")
        keys = check.model_dump(include={"verify", "setup", "env", "hide"})
        seconds = check.verify_seconds or _TRIAL_SECONDS
        template = Template(
            id="init", name="init", description="init", inherit_route=True, verify_seconds=seconds, **keys
        )
        began = time.monotonic()
        verdict = asyncio.run(try_check(home, config, top, template))
        took = time.monotonic() - began
        say("\n".join(f"  | {line}" for line in verdict.output.splitlines()[-_LINES_SHOWN[verdict.passed] :]) or "  |")
        if verdict.passed:
            say(f"It passed in {took:.1f} s.")
            return check, took
        say(f"It {verdict.ending}.")
    return None


def with_time(check: ProjectConfig, took: float) -> ProjectConfig:
    """A slow check gets three times the time that it took, so that a busy machine does not fail it."""
    if check.verify_seconds or 3 * took <= limits.VERIFY_SECONDS:
        return check
    return check.model_copy(update={"verify_seconds": math.ceil(3 * took / 60) * 60})


def file_text(file: Path, written: ProjectConfig, wanted: ProjectConfig) -> str:
    """The file's text with the keys that it lacks. What it has stays as it is, comments included."""
    added = "".join(f"{key}: {_yaml(value)}\n" for key, value in wanted.dump().items() if key not in written.dump())
    if not file.exists():
        text = f"{_HEADING}{added}{_MORE}"
    else:
        text = decode(file.read_bytes())
        text += "\n" * (not text.endswith("\n")) + added
    try:
        if parse_project(text.encode()) == wanted:
            return text
    except (ConfigError, Unreadable):
        pass
    raise ConfigError([Problem(f"cannot be added to safely, so add these lines by hand:\n{added}", file=str(file))])


def write(file: Path, top: Path, text: str) -> None:
    if not file.resolve().is_relative_to(top):
        raise CallError(f"{file} leads out of the project by a link, so nothing was written. Remove the link.")
    file.parent.mkdir(exist_ok=True)
    write_file(file, text)


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {json.dumps(item)}' for key, item in value.items())}}}"
    if isinstance(value, str):
        return value if _PLAIN_WORD.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    return f"{value:g}"
