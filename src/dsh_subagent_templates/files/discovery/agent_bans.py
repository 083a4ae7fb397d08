"""What a project's own Claude Code or Codex settings forbid a child that runs on that agent as its backend."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...core.config.models import ForeignFormat
from ..formats.definition import Definition

AGENTS: tuple[ForeignFormat, ...] = ("claude-code", "codex")
_CLAUDE_LISTS = (
    *("permissions.deny", "permissions.ask"),
    *("sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite", "sandbox.network.deniedDomains"),
)
_CLAUDE_HOSTS = "sandbox.network.allowedDomains"
_CODEX_KEYS = ("default_permissions", "permissions", "sandbox_workspace_write", "shell_environment_policy")


def bans(agent: ForeignFormat, settings: Iterable[Definition]) -> list[str]:
    """One text for each, such that a ban is lifted only if a text goes. `settings` are the project's files."""
    if agent == "codex":
        # A value that is added can replace a stricter one of the user's, so all of them together count as one.
        files = [it.fields for it in settings if Path(it.file).name == "config.toml"]
        return [f"{key}: {_text([it[key] for it in files if key in it])}" for key in _CODEX_KEYS]
    return list(dict.fromkeys(ban for file in settings for ban in _of_claude_code(file)))


def _of_claude_code(file: Definition) -> Iterator[str]:
    for name in (*_CLAUDE_LISTS, _CLAUDE_HOSTS):
        *tables, key = name.split(".")
        if (value := file.table(*tables).fields.get(key)) is not None:
            items = value if isinstance(value, list) and name != _CLAUDE_HOSTS else [value]
            yield from (f"{name}: {_text(item)} in {file.file}" for item in items)


def _text(value: object) -> str:
    return json.dumps(value, sort_keys=True, default=str)
